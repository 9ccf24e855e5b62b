#pragma once

#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/cases/axes.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

/// What the user wrote for one key, and where: "--size" or "sweep.toml:7: size".
struct Entry {
  std::vector<std::string> values;
  std::string origin;

  /// Runs `parse`, putting the origin in front of any complaint.
  template <typename Parse>
  auto explain_errors(Parse parse) const {
    try {
      return parse();
    } catch (const InputError& error) {
      throw InputError(origin + ": " + error.what());
    }
  }
  const std::string& only_value() const;
};

using Entries = std::map<std::string, Entry>;

/// The product of some axes, and the machines it applies to.
struct Sweep {
  Entries axes;
  BackendKind backend = BackendKind::automatic;
  int min_ranks = 1;
  int max_ranks = std::numeric_limits<int>::max();
  std::string note;
};

/// A config file or a command line, read but not yet interpreted.
struct Request {
  Entries settings;
  std::vector<Sweep> sweeps;
  std::vector<std::string> notes = {};
};

/// The keys a sweep takes: the axes, and nccl-tests' minbytes, maxbytes and stepfactor.
std::vector<std::string> sweep_keys();

/// Lays `above` over `below`. A size in either spelling replaces a size in the other.
Entries overlay(Entries below, const Entries& above);

inline constexpr const char* kProgramSummary =
    "Measures how compute and collectives slow each other, why, and what to set.";

using Choices = std::function<std::vector<std::string>()>;

/// A flag. Its help, its completion and its place in the man page come from here.
struct Option {
  std::string name;        // without the dashes
  std::string value_name;  // empty for a switch; with "..." it takes several words
  std::string help;        // its lines after the first are a list
  Choices choices = {};    // for completion
  std::string short_flag = {};
  /// Makes it a setting: one value for the whole run, with a TOML key of the same name.
  void (*set)(Settings&, std::string_view) = nullptr;
  std::optional<AxisRole> axis = {};  // makes it a key of every sweep
  bool repeats = set == nullptr;      // and otherwise the last one counts
  bool takes_own_file = false;        // beside the choices

  /// One without help is parsed only so that its command can say why it refuses it.
  bool is_listed() const { return !help.empty(); }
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
  std::string intro = {};  // what it does, and examples
  std::string footer;      // after the flags: exit codes
  Operands operands = {};
  std::vector<Option> options;
  std::string common_flags = {};  // names between spaces, listed first; empty if all flags are
  std::function<int(const Invocation&)> run;  // returns the exit code
  bool writes_junit = false;
  bool sweeps_ranks = false;  // -g takes a list
  std::string purpose = {};   // its group in the help
};

using Commands = std::vector<Command>;

/// The flags that hold for a whole run. A config may have any of them as a key.
const std::vector<Option>& all_settings();

/// One of them, for a command's list, perhaps with that command's own help.
Option setting(std::string_view name, std::string_view help = "");

Settings parse_settings(const Entries& entries);

inline constexpr int kMostRanks = 4096;

}  // namespace overlap
