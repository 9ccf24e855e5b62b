#pragma once

#include <string>
#include <vector>

#include "harness/config/command_spec.hpp"
#include "harness/config/request.hpp"

namespace overlap::inline config {

/// A command line with its config file read and the flags laid over it.
struct Invocation {
  Command command = Command::run;
  std::string reply;  // for --help and --version: print this and stop
  Settings settings;
  bool ranks_from_flag = false;
  bool observe_given = false;
  std::vector<Sweep> sweeps;
  std::vector<std::string> notes;  // on how the config was read
  bool dry_run = false;
  bool resume = false;
  bool list_tests = false;
  std::string filter;
  std::vector<std::string> paths;  // for the commands that read files or folders
  Entries flags;  // those of the command's CommandSpec that were given; a switch is "on"
};

/// `arguments` leaves out the program's name. Throws InputError.
Invocation parse_command_line(const std::vector<std::string>& arguments,
                              const std::vector<CommandSpec>& commands = {});

}  // namespace overlap::inline config
