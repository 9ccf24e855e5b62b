#pragma once

#include "harness/config/option.hpp"

namespace overlap {

/// overlap-bench(1), in roff.
std::string man_page(const Commands& commands);

}  // namespace overlap
