#pragma once

#include <sys/types.h>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace overlap {

// Starting processes, and seeing what became of them.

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

struct Supervision {
  /// How long a process may stay frozen.
  double timeout_s = 120;
  /// Says which process froze, or would not end. It is called in another process.
  void (*notify)(std::string_view) = [](std::string_view) {};
};

/// Runs a command until it ends, freezes or is interrupted, and leaves none of its processes
/// behind. Returns its exit code, kExitRunFailed if it froze, or kSignalledExit plus the signal
/// that ended it.
///
/// A rank's own watchdog cannot act once that rank is stopped, nor can this process once it is
/// killed. So a small process between the two, the keeper, adopts whatever the command starts, and
/// ends it.
int run_kept(const Arguments& command, const Supervision& supervision);

/// `overlap-bench --keep-rank PROGRAM...` is keep_rank(PROGRAM...).
inline constexpr std::string_view kKeepRank = "--keep-rank";

/// Runs one rank under a keeper of its own, and ends as the rank did, by its signal too. mpirun
/// waits for every process that holds a rank's output, so what the rank started must end with it.
int keep_rank(const Arguments& program, void (*notify)(std::string_view));

}  // namespace overlap
