#pragma once

#include "harness/cases/model.hpp"

// A spreadsheet's row of sums would count every gradient twice.
namespace overlap {

/// Whether the last row is beyond doubt the sum of the others, by its name and its bytes.
bool ends_with_its_total(const Model& model);

/// The rows that could be sums, in any language, and could as well be layers.
std::vector<std::size_t> possible_sums(const Model& model);

}  // namespace overlap
