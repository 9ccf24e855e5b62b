#include "harness/cases/data_type.hpp"

#include <Eigen/Core>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace overlap {
namespace {

/// A sign, 4 bits of exponent with a bias of 7, and 3 of mantissa. It has no infinity.
class E4m3 {
 public:
  E4m3() = default;
  /// Saturates at 448.
  explicit E4m3(float value) {
    const float size = std::min(std::abs(value), 448.0F);
    const int exponent = std::max(std::ilogb(size), -6);
    const auto steps = static_cast<int>(std::nearbyint(std::ldexp(size, 3 - exponent)));
    bits_ =
        static_cast<std::uint8_t>((std::signbit(value) ? 0x80 : 0) | (8 * (exponent + 6) + steps));
  }
  explicit operator float() const {
    const int code = bits_ & 0x7F;
    if (code == 0x7F) return NAN;
    const int exponent = std::max(code / 8, 1);
    const float size = std::ldexp(static_cast<float>(code - 8 * (exponent - 1)), exponent - 10);
    return code == bits_ ? size : -size;
  }

 private:
  std::uint8_t bits_ = 0;
};

template <typename Visitor>
void with_element_type(DataType type, Visitor visit) {
  switch (type) {
    case DataType::fp32: return visit(float{});
    case DataType::fp16: return visit(Eigen::half{});
    case DataType::bf16: return visit(Eigen::bfloat16{});
    case DataType::fp8: return visit(E4m3{});
  }
}

}  // namespace

std::vector<std::byte> encode(DataType type, std::span<const float> values) {
  std::vector<std::byte> bytes(values.size() * element_bytes(type));
  with_element_type(type, [&]<typename Element>(Element element) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      element = static_cast<Element>(values[i]);
      std::memcpy(&bytes[i * sizeof element], &element, sizeof element);
    }
  });
  return bytes;
}

std::vector<float> decode(DataType type, std::span<const std::byte> bytes) {
  std::vector<float> values(bytes.size() / element_bytes(type));
  with_element_type(type, [&]<typename Element>(Element element) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::memcpy(static_cast<void*>(&element), &bytes[i * sizeof element], sizeof element);
      values[i] = static_cast<float>(element);
    }
  });
  return values;
}

}  // namespace overlap
