#pragma once

#include <string>

#include "harness/base/json.hpp"
#include "harness/model/summary.hpp"

namespace overlap::inline results {

/// Names the back end, as every report must.
std::string title(const RunFacts& facts);
Json json_heading(const RunFacts& facts);

}  // namespace overlap::inline results
