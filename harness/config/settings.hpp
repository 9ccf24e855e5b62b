#pragma once

#include "harness/config/request.hpp"

namespace overlap::inline config {

/// A flag that holds for the whole run. Its TOML key has the same name.
struct Option {
  std::string name;
  std::string short_flag;
  std::string value_name;  // empty for a switch
  std::string help;
  void (*set)(Settings&, std::string_view);
  std::vector<Command> only = {};  // of the commands that measure; empty for all of them

  bool is_for(Command command) const;
};

const std::vector<Option>& options();

Settings parse_settings(const Entries& entries);

inline constexpr int kMostRanks = 4096;

}  // namespace overlap::inline config
