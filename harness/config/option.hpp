#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>
#include "harness/cases/axes.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

inline constexpr const char* kProgramSummary =
    "Measures how compute and collectives slow each other.";

using Choices = std::function<std::vector<std::string>()>;

/// A flag. Its help, its completion and its place in the man page come from here.
struct Option {
  std::string name;        // without the dashes
  std::string value_name;  // empty for a switch; with "..." it takes several words
  std::string help;
  Choices choices = {};  // for completion
  std::string short_flag = {};
  /// Makes it a setting: one value for the whole run, with a TOML key of the same name.
  void (*set)(Settings&, std::string_view) = nullptr;
  std::optional<AxisRole> axis = {};  // makes it a key of every sweep
  bool repeats = set == nullptr;      // and otherwise the last one counts
  bool takes_own_file = false;        // beside the choices
  std::string purpose = "Options";    // its group in the help, unless it is an axis

  std::string group() const {
    return !axis ? purpose : axis == AxisRole::work ? "The work" : "Settings to choose between";
  }
};

/// What a command takes beside flags.
struct Operands {
  std::string name = {};  // empty if it takes none
  std::string help = {};
  bool is_config = false;  // one file of settings and sweeps, and not any number of paths
};

struct Invocation;

struct Command {
  std::string name;
  std::string summary;
  std::string footer;  // examples and exit codes
  Operands operands = {};
  std::vector<Option> options;
  std::function<int(const Invocation&)> run;  // returns the exit code
  bool writes_junit = false;
  bool sweeps_ranks = false;  // -g takes a list
  std::string purpose = {};   // its group in the help
};

using Commands = std::vector<Command>;

}  // namespace overlap
