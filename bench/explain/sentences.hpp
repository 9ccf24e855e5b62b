#pragma once

#include <string>

#include "bench/advice/conclusion.hpp"
#include "bench/explain/causes.hpp"

namespace overlap {

/// What the verdict on a cause rests on, or empty where its figures say it all.
std::string detail_of(const Cause& cause, const Summary& real);

/// One story: the mechanism as the verdict, then how much it costs and what else was seen.
Conclusion conclusion_of(const Explanation& explanation, const RunFacts& facts);

}  // namespace overlap
