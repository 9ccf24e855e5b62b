#pragma once

#include "harness/measure/agreement.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

/// All ranks call this together, and get the same exit code.
int run_doctor(const RankContext& context, const Plan& plan, const Machine& machine);

}  // namespace overlap
