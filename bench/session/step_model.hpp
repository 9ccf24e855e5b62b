#pragma once

#include "harness/config/settings.hpp"

namespace overlap {

/// Reads the plan's model. Types that the sweeps leave open become those that the job would use, so
/// that no paste has to change them. Throws InputError.
void read_model_and_types(std::vector<Sweep>& sweeps, Plan& plan);

/// Throws InputError unless these training steps of the model can be run.
void require_replayable(const Model& model, const std::vector<Case>& cases);

}  // namespace overlap
