#include "harness/config/shipped_files.hpp"

namespace overlap {

std::filesystem::path find_config(const std::string& name) { return name; }
std::filesystem::path find_model(const std::string& name) { return name; }

}  // namespace overlap
