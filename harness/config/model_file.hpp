#pragma once

#include <optional>
#include <string>

#include "harness/cases/model.hpp"

namespace overlap {

inline constexpr Bytes kMostModelFileBytes = 16 * kMiB;
inline constexpr std::size_t kMostLayers = 65536;
inline constexpr double kMostLayerUs = 600e6;

/// Reads a model's CSV, and adds a note on each doubt. Gradients of a stated type are converted to
/// `dtype`, where the user chose one. Throws InputError.
Model read_model(const std::string& path, std::optional<DataType> dtype,
                 std::vector<std::string>& notes);
Model parse_model(const std::string& file_name, std::string_view text,
                  std::optional<DataType> dtype, std::vector<std::string>& notes);

}  // namespace overlap
