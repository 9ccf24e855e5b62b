#pragma once

#include "bench/predict/prediction.hpp"

namespace overlap {

/// Gives the layers the times that make one GPU's step take `step_us`, and returns what that
/// assumed. Any times that the basis has already keep their proportions.
std::string spread_step(Basis& basis, double step_us);

}  // namespace overlap
