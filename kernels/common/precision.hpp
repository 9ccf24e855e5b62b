#pragma once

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

}  // namespace overlap
