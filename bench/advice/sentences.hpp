#pragma once

#include "bench/advice/conclusion.hpp"
#include "bench/advice/decision.hpp"

namespace overlap {

Conclusion conclusion_of(const Topic& topic);

/// The same for a series by itself. Empty if none of it was measured.
Conclusion conclusion_of(const std::vector<Summary>& series);

/// "Beside the collective, kernels take 1.45x as long.", or empty where that was not shown.
std::string harm_to_compute(const Summary& summary);

/// What the GPU's power cap does to the case in the long run, or empty.
std::string sustained_sentence(const Summary& summary);

}  // namespace overlap
