#include "bench/trace/tensor_shape.hpp"

#include <map>
#include <nlohmann/json.hpp>
#include "harness/base/text.hpp"

namespace overlap {
namespace {

using Node = nlohmann::json;

/// Null unless it is a list.
Node list_in(std::string_view text) {
  Node list = Node::parse(text, nullptr, false);
  return list.is_array() ? std::move(list) : Node();
}

std::optional<Extents> extents_in(const Node& list) {
  if (!list.is_array()) return std::nullopt;
  Extents extents;
  for (const Node& extent : list) {
    if (!extent.is_number_unsigned() || extent.get<Bytes>() > kMostBytes) return std::nullopt;
    extents.push_back(extent.get<std::int64_t>());
  }
  return extents;
}

}  // namespace

std::optional<ElementType> element_type(std::string_view name) {
  using enum DataType;
  static const std::map<std::string_view, ElementType> kTypes = {
      {"float", {4, fp32}},   {"float32", {4, fp32}},  {"half", {2, fp16}},
      {"float16", {2, fp16}}, {"bfloat16", {2, bf16}}, {"double", {8}},
      {"float64", {8}},       {"bool", {1}},           {"byte", {1}},
      {"char", {1}},          {"signedchar", {1}},     {"unsignedchar", {1}},
      {"int8", {1}},          {"uint8", {1}},          {"short", {2}},
      {"shortint", {2}},      {"int16", {2}},          {"uint16", {2}},
      {"int", {4}},           {"int32", {4}},          {"uint32", {4}},
      {"long", {8}},          {"longint", {8}},        {"int64", {8}},
      {"uint64", {8}},        {"complexfloat", {8}},   {"complexdouble", {16}}};
  const std::string letters = letters_and_digits(name.substr(name.starts_with("c10::") ? 5 : 0));
  if (letters.starts_with("float8")) return ElementType{1};
  const auto found = kTypes.find(letters);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

std::vector<Extents> input_shapes(std::string_view shapes) {
  std::vector<Extents> inputs;
  for (const Node& input : list_in(shapes)) {
    const bool is_list = input.is_array() && !input.empty() && input[0].is_array();
    inputs.push_back(extents_in(is_list ? input[0] : input).value_or(Extents{}));
  }
  return inputs;
}

std::vector<std::string> input_types(std::string_view types) {
  std::vector<std::string> inputs;
  for (const Node& type : list_in(types))
    inputs.push_back(type.is_string() ? type.get<std::string>() : "");
  return inputs;
}

std::optional<Bytes> tensor_bytes(const Extents& shape, Bytes element) {
  Bytes bytes = element;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || (bytes > 0 && static_cast<Bytes>(extent) > kMostBytes / bytes))
      return std::nullopt;
    bytes *= static_cast<Bytes>(extent);
  }
  return bytes;
}

std::optional<Bytes> tensor_bytes(std::string_view shape, std::string_view type) {
  const auto element = type.empty() ? std::nullopt : element_type(type);
  const auto extents = element ? extents_in(list_in(shape)) : std::nullopt;
  return element && extents ? tensor_bytes(*extents, element->bytes) : std::nullopt;
}

}  // namespace overlap
