#pragma once

#include "harness/config/settings.hpp"

namespace overlap {

struct OptionGroup {
  std::string title;
  std::vector<const Option*> options;
};

/// The flags that a command lists: its common ones first, and the rest by topic.
std::vector<OptionGroup> option_groups(const Command& command);

/// "-g, --ranks N".
std::string flag_text(const Option& option);

std::string program_help(const Commands& commands);

/// -h stops after the common flags, and --help has all.
enum class HelpLength { brief, full };

std::string command_help(const Command& command, HelpLength length);

}  // namespace overlap
