#pragma once
// The ranks' part of each command, which is defined in the measure.cpp of its folder.

#include "bench/session/session.hpp"
#include "harness/measure/agreement.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

/// Contest by contest, saving each. All ranks call this together.
void measure_sweep(Session& session);

/// The case that suffers most, and then its loads and controls. All ranks call this together.
void measure_causes(Session& session);

/// Races the candidates. All ranks call this together.
void measure_settings(Session& session);

/// The FitPlan of tune, for what depends on NCCL's channels and on the hosts.
std::string fit_candidates(const RankContext& context, const Machine& machine,
                           const std::vector<Case>& saved, Plan& plan);

/// All ranks call this together, and get the same exit code.
int run_doctor(const RankContext& context, const Plan& plan, const Machine& machine);

}  // namespace overlap
