#pragma once

#include "harness/config/option.hpp"
#include "harness/config/request.hpp"

namespace overlap {

/// The flags that hold for a whole run. A config may have any of them as a key.
const std::vector<Option>& all_settings();

/// One of them, for a command's list, perhaps with that command's own help.
Option setting(std::string_view name, std::string_view help = "");

Settings parse_settings(const Entries& entries);

inline constexpr int kMostRanks = 4096;

}  // namespace overlap
