#pragma once

#include <string>

#include "harness/core/model.hpp"

namespace overlap {

inline constexpr Bytes kMostModelFileBytes = 16 * kMiB;
inline constexpr std::size_t kMostLayers = 65536;
inline constexpr std::size_t kMostKernelsInLayer = 256;
inline constexpr double kMostLayerUs = 600e6;

/// Reads a model's CSV. Throws InputError.
Model read_model(const std::string& path);
Model parse_model(const std::string& file_name, std::string_view text);

}  // namespace overlap
