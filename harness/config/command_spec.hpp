#pragma once

#include <string>
#include <vector>

#include "harness/model/plan.hpp"

namespace overlap::inline config {

struct FlagSpec {
  std::string name;        // without the dashes
  std::string value_name;  // empty for a switch; "LIST" for a flag that may be repeated
  std::string help;
};

/// A command that has no axes. Its flags arrive as text in Invocation::flags.
struct CommandSpec {
  Command command;
  std::string summary;
  std::string footer;      // examples and exit codes
  std::string paths_name;  // empty if it takes no paths
  std::string paths_help;
  std::vector<FlagSpec> flags;
  std::vector<FlagSpec> settings;  // those of options() that it has; empty help keeps the option's
};

}  // namespace overlap::inline config
