#pragma once

#include "harness/cases/model.hpp"
#include "harness/config/expand.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

/// The settings that `tune` chooses between: the sweeps' cases, a search over what they leave open,
/// and before them serial and each framework's default, less those over the memory limit. Throws
/// InputError.
Expansion expand_candidates(const std::vector<Sweep>& sweeps, const Model& model,
                            const Settings& settings);

}  // namespace overlap
