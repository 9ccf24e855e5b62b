#pragma once

#include <optional>
#include <string_view>
#include <vector>
#include "harness/cases/data_type.hpp"

namespace overlap {

struct ElementType {
  Bytes bytes;
  std::optional<DataType> dtype = {};  // where it is one that we run
};

/// From any framework's spelling: "float32", "Float" or "c10::BFloat16".
std::optional<ElementType> element_type(std::string_view name);

using Extents = std::vector<std::int64_t>;

/// An operator's inputs, from "[[256, 10], []]". Of a list of tensors, the first counts.
std::vector<Extents> input_shapes(std::string_view shapes);
/// The same from ["float", "Scalar"].
std::vector<std::string> input_types(std::string_view types);

/// Nothing for a size that no tensor has.
std::optional<Bytes> tensor_bytes(const Extents& shape, Bytes element);
/// From "[256, 10]", or "[]" for a scalar. Also nothing for an unknown type, or a shape that is not
/// one.
std::optional<Bytes> tensor_bytes(std::string_view shape, std::string_view type);

}  // namespace overlap
