#pragma once

#include "harness/config/expand.hpp"
#include "harness/model/model.hpp"

namespace overlap::inline tune {

/// The settings that `tune` chooses between: the sweeps' cases, a search over what they leave open,
/// and before them serial and each framework's default. Throws InputError.
Expansion expand_candidates(const std::vector<Sweep>& sweeps, const Model& model,
                            BackendKind backend, int ranks);

}  // namespace overlap::inline tune
