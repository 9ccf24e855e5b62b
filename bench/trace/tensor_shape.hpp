#pragma once

#include <optional>
#include <string_view>

#include "harness/base/units.hpp"

namespace overlap::inline trace {

/// The bytes of a tensor such as "[256, 10]" of "float32" or "c10::Half". "[]" is a scalar. Nothing
/// for an unknown type, or a shape that is not one.
std::optional<Bytes> tensor_bytes(std::string_view shape, std::string_view type);

}  // namespace overlap::inline trace
