#pragma once

#include "harness/measure/runner.hpp"
#include "harness/model/plan.hpp"

namespace overlap::inline session {

/// Changes the plan's cases for what only connected ranks can know: how fast the link is, and how
/// many channels NCCL has. `saved` are the cases of the run that is being resumed, if there is one.
/// Returns a note on the change, or nothing. All ranks call this together.
std::string fit_plan(const Bench& bench, const Machine& machine, const std::vector<Case>& saved,
                     Plan& plan);

}  // namespace overlap::inline session
