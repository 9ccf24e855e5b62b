#include "harness/model/data_type.hpp"

#include <Eigen/Core>

#include <cstring>

namespace overlap::inline model {
namespace {

template <typename Visitor>
void with_element_type(DataType type, Visitor visit) {
  switch (type) {
    case DataType::fp32: return visit(float{});
    case DataType::fp16: return visit(Eigen::half{});
    case DataType::bf16: return visit(Eigen::bfloat16{});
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

}  // namespace overlap::inline model
