#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace overlap {

/// Of this installation; empty where it has none. The second holds what Python ranks load.
std::filesystem::path configs_folder();
std::filesystem::path python_folder();
std::filesystem::path exporter_script();

/// The path itself if it is a file; otherwise the shipped config or model that it names, such as
/// "quick", "configs/quick.toml" or "resnet50". Such a name that matches nothing throws
/// InputError, listing what is shipped; any other path comes back unchanged.
std::filesystem::path find_config(const std::string& name);
std::filesystem::path find_model(const std::string& name);

/// The names that those two take.
std::vector<std::string> shipped_configs();
std::vector<std::string> shipped_models();

}  // namespace overlap
