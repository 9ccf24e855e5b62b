#pragma once

#include "bench/advice/decision.hpp"

namespace overlap {

/// What it shows, in plain sentences, with the decision first.
std::string conclusion(const Topic& topic);

/// The same for a series by itself. Empty if none of it was measured.
std::string conclusion(const std::vector<Summary>& series);

/// What the GPU's power cap does to the case in the long run, or empty.
std::string sustained_sentence(const Summary& summary);

}  // namespace overlap
