#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "harness/model/data_type.hpp"

namespace overlap::inline model {

enum class Layout { nhwc, nchw };

inline Names<Layout> spellings_of(Layout /*tag*/) {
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

/// Both gradients of a convolution of an n x c x h x w input with k filters of c x r x s. The
/// padding is half the filter, rounded down.
struct ConvSpec {
  std::int64_t n = 0, c = 0, h = 0, w = 0;
  std::int64_t k = 0, r = 0, s = 0;
  std::int64_t stride = 1;
  Layout layout = Layout::nhwc;
  DataType type = DataType::fp32;

  std::int64_t out_h() const { return (h + r / 2 * 2 - r) / stride + 1; }
  std::int64_t out_w() const { return (w + s / 2 * 2 - s) / stride + 1; }
  std::int64_t inputs() const { return n * c * h * w; }
  std::int64_t weights() const { return k * c * r * s; }
  std::int64_t outputs() const { return n * k * out_h() * out_w(); }
  bool operator==(const ConvSpec&) const = default;
};

/// An SGD step on fp32 weights: two tensors read and one written.
struct UpdateSpec {
  std::int64_t elements = 0;

  bool operator==(const UpdateSpec&) const = default;
};

struct NoCompute {
  bool operator==(const NoCompute&) const = default;
};

using ComputeSpec = std::variant<NoCompute, BatchNormSpec, GemmSpec, ConvSpec, UpdateSpec>;

ComputeSpec parse_compute(std::string_view text);
std::string format_compute(const ComputeSpec& spec);

/// The bytes of the tensors that one call reads and writes.
Bytes footprint(const ComputeSpec& spec);

}  // namespace overlap::inline model
