#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "harness/core/data_type.hpp"

namespace overlap {

enum class Layout { nhwc, nchw };

template <>
inline Names<Layout> names() {
  return {"layout", {{"nhwc", Layout::nhwc}, {"nchw", Layout::nchw}}};
}

struct BatchNormSpec {
  std::int64_t n = 0, c = 0, h = 0, w = 0;
  Layout layout = Layout::nhwc;
  DataType type = DataType::fp32;
  bool relu = false;

  std::int64_t elements() const { return n * c * h * w; }
  bool operator==(const BatchNormSpec&) const = default;
};

/// Row-major: the m x n product of an m x k and a k x n matrix.
struct GemmSpec {
  std::int64_t m = 0, n = 0, k = 0;
  DataType type = DataType::fp32;

  bool operator==(const GemmSpec&) const = default;
};

struct NoCompute {
  bool operator==(const NoCompute&) const = default;
};

using ComputeSpec = std::variant<NoCompute, BatchNormSpec, GemmSpec>;

ComputeSpec parse_compute(std::string_view text);
std::string format_compute(const ComputeSpec& spec);

/// The bytes of the tensors that one call reads and writes.
Bytes footprint(const ComputeSpec& spec);

}  // namespace overlap
