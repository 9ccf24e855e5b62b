#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "harness/base/names.hpp"
#include "harness/base/units.hpp"

namespace overlap {

/// fp8 is E4M3. Only a GEMM's inputs have it, so users cannot name it as a data type.
enum class DataType { fp32, fp16, bf16, fp8 };

inline Names<DataType> spellings_of(DataType /*tag*/) {
  using enum DataType;
  return {"data type",
          {{"fp32", fp32},
           {"fp16", fp16},
           {"bf16", bf16},
           {"float", fp32},
           {"float32", fp32},
           {"half", fp16},
           {"float16", fp16},
           {"bfloat16", bf16}}};
}

constexpr Bytes element_bytes(DataType type) {
  if (type == DataType::fp8) return 1;
  return type == DataType::fp32 ? 4 : 2;
}

/// Rounds to nearest.
std::vector<std::byte> encode(DataType type, std::span<const float> values);
std::vector<float> decode(DataType type, std::span<const std::byte> bytes);

}  // namespace overlap
