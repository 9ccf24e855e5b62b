#pragma once

#include "harness/config/settings.hpp"

namespace overlap {

/// A command line with its config file read and the flags laid over it.
struct Invocation {
  const Command* command = nullptr;
  std::string reply;  // for --help and its kind: print this and stop
  std::string command_line;
  std::vector<std::string> paths;
  Entries flags;  // all that were typed, but for axes; a switch is "on"
  Entries given;  // the settings, from flags or the config
  Settings settings;
  Screen screen;
  std::vector<Sweep> sweeps;
  std::vector<std::string> notes;  // on how the config was read
};

/// `arguments` leaves out the program's name. Throws InputError.
Invocation parse_command_line(const std::vector<std::string>& arguments, const Commands& commands);

}  // namespace overlap
