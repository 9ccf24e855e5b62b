#pragma once

#include <filesystem>
#include <string>

namespace overlap {

/// The path itself if it exists; otherwise the shipped config or model that it names, such as
/// "quick", "configs/quick.toml" or "resnet50". A name that matches nothing comes back unchanged.
std::filesystem::path find_config(const std::string& name);
std::filesystem::path find_model(const std::string& name);

}  // namespace overlap
