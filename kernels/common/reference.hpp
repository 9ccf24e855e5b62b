#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "harness/cases/data_type.hpp"

namespace overlap {

/// Up to `most` indices below `count`: the first, the last, and a fixed scatter between them.
std::vector<std::int64_t> sample_indices(std::int64_t count, std::int64_t most);

/// A sum of products, and the size of its rounding errors.
struct Products {
  double total = 0;
  double squares = 0;
  double terms = 0;

  void add(double product);
  double typical() const;
};

/// Describes an output that is further from its double-precision reference than rounding to the
/// type and summing in fp32 explain, or is empty. `typical` is the size of the terms that were
/// summed, which sets the error where they cancel.
std::string compare_output(std::string_view tensor, std::int64_t index, double found,
                           double reference, double typical, DataType type);

}  // namespace overlap
