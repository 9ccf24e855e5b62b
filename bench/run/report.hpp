#pragma once

#include "bench/session/fitness.hpp"
#include "harness/model/summary.hpp"
#include "harness/model/plan.hpp"

// What the commands put on standard output, in each format.
namespace overlap {

std::string sweep_report(const std::vector<Summary>& summaries, const RunFacts& facts,
                         const std::vector<std::string>& notes, Format format);

std::string doctor_report(const Findings& findings, const RunFacts& facts, Format format);

/// What a run would do besides measuring: the variables it would set, and where it would write.
std::vector<std::string> effects_of(const Plan& plan);

std::string dry_run_report(const Plan& plan);

}  // namespace overlap
