#pragma once

#include "harness/ranks/processes.hpp"

namespace overlap {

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
