#pragma once

#include <string>

#include "bench/explain/causes.hpp"

namespace overlap {

/// What the verdict on a cause rests on, or empty where its figures say it all.
std::string detail_of(const Cause& cause, const Summary& real);

std::string conclusion_of(const Explanation& explanation);

}  // namespace overlap
