#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// Starting processes, and seeing what became of them.
namespace overlap {

using Arguments = std::vector<std::string>;

/// Exit codes, as a shell gives them.
inline constexpr int kCannotStart = 127;
inline constexpr int kSignalledExit = 128;
int exit_code_of(int wait_status);
/// The signal that such a code stands for, or 0. Open MPI exits with codes like 243 by itself.
int signal_of(int exit_code);

/// Runs `body` in a copy of this process, which exits with its result. The copy gets SIGTERM when
/// this process ends, even by SIGKILL.
pid_t fork_child(const std::function<int()>& body);

/// Returns kCannotStart, with errno set, or not at all.
int execute(const Arguments& program);

struct Process {
  pid_t id = 0;
  pid_t parent = 0;
  std::string name;
  char state = '?';  // as ps shows it
  std::uint64_t cpu_ticks = 0;

  bool stopped() const { return state == 'T' || state == 't'; }
};

/// This process's children, their children, and so on.
std::vector<Process> descendants();

}  // namespace overlap
