#include "harness/ranks/processes.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cctype>
#include <csignal>
#include <map>
#include <optional>
#include <sstream>

#include "harness/base/errors.hpp"
#include "harness/base/files.hpp"

namespace overlap {
namespace {

/// Nothing if the process has just gone. The line is "ID (NAME) STATE PARENT ...", see proc(5).
std::optional<Process> parse_stat(const std::string& line) {
  const std::size_t open = line.find('(');
  const std::size_t close = line.rfind(')');
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  Process process{.id = std::stoi(line), .name = line.substr(open + 1, close - open - 1)};
  std::istringstream fields(line.substr(close + 1));
  fields >> process.state >> process.parent;
  std::string skipped;
  for (int field = 5; field < 14; ++field) fields >> skipped;
  std::uint64_t user = 0;
  std::uint64_t system = 0;
  if (!(fields >> user >> system)) return std::nullopt;
  process.cpu_ticks = user + system;
  return process;
}

}  // namespace

int exit_code_of(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : kSignalledExit + WTERMSIG(wait_status);
}

int signal_of(int exit_code) {
  return exit_code > kSignalledExit && exit_code < kSignalledExit + NSIG
             ? exit_code - kSignalledExit
             : 0;
}

pid_t fork_child(const std::function<int()>& body) {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw RunError("cannot start a process: " + system_reason());
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  try {
    _exit(getppid() == parent ? body() : kExitRunFailed);
  } catch (...) {
    _exit(kExitRunFailed);  // the copy must never return into its parent's code
  }
}

int execute(const Arguments& program) {
  std::vector<char*> pointers;
  for (const std::string& argument : program)
    pointers.push_back(const_cast<char*>(argument.c_str()));
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
  return kCannotStart;
}

std::vector<Process> descendants() {
  namespace fs = std::filesystem;
  std::error_code error;
  // The /proc of another PID namespace would have us signal strangers.
  if (fs::read_symlink("/proc/self", error) != std::to_string(getpid())) return {};
  std::multimap<pid_t, Process> by_parent;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc", error)) {
    if (std::isdigit(static_cast<unsigned char>(entry.path().filename().string()[0])) == 0)
      continue;
    if (const auto process = parse_stat(read_first_line(entry.path() / "stat")))
      by_parent.emplace(process->parent, *process);
  }
  std::vector<Process> found;
  const auto add_children = [&](pid_t parent) {
    while (const auto child = by_parent.extract(parent)) found.push_back(child.mapped());
  };
  add_children(getpid());
  for (std::size_t next = 0; next < found.size();) add_children(found[next++].id);
  return found;
}

}  // namespace overlap
