#pragma once

#include <filesystem>
#include <string_view>

#include "harness/config/settings.hpp"

namespace overlap {

/// A CSV case list (.csv, .tsv) or TOML sweeps (anything else).
Request read_config(const std::filesystem::path& name);

Request parse_toml_config(const std::string& file_name, std::string_view text);
Request parse_csv_config(const std::string& file_name, std::string_view text);

}  // namespace overlap
