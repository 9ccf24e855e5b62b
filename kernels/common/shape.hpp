#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>
#include "harness/base/names.hpp"
#include "harness/cases/compute_spec.hpp"
#include "harness/cases/data_type.hpp"

namespace overlap {

enum class Layout { nhwc, nchw };

inline Names<Layout> spellings_of(Layout /*tag*/) {
  return {"layout", {{"nhwc", Layout::nhwc}, {"nchw", Layout::nchw}}};
}

// cuDNN indexes tensors with int.
inline constexpr std::int64_t kMostElements = std::numeric_limits<int>::max();

/// The extents of "8x64", for the form "NxC".
std::vector<std::int64_t> parse_shape(const std::string& text, std::string_view form);

/// Throws InputError for a tensor of more than kMostElements.
void require_indexable(const std::vector<std::int64_t>& shape);

}  // namespace overlap
