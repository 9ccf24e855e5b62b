#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "harness/base/names.hpp"
#include "harness/cases/compute_spec.hpp"
#include "harness/cases/data_type.hpp"

namespace overlap {

/// The arithmetic of a kernel that multiplies: that of a data type, or one of tensor cores only.
struct Precision {
  DataType type = DataType::fp32;  // of the inputs
  bool tf32 = false;               // fp32 inputs, rounded to the mantissa of fp16

  static Precision parse(std::string_view text, bool allows_fp8);
  std::string name() const;
  bool is_fp8() const { return type == DataType::fp8; }
  DataType output_type() const { return is_fp8() ? DataType::bf16 : type; }
  /// The type whose rounding errors the output can have.
  DataType as_exact_as() const { return tf32 ? DataType::fp16 : output_type(); }
  /// For a processor with TF32, or without.
  std::vector<std::string> notes(bool has_tf32) const;
};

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
