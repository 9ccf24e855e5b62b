#pragma once

#include "bench/session/gate.hpp"
#include "harness/config/command_line.hpp"

// The front program links neither CUDA nor MPI. To measure, it starts a back end's worker program.
namespace overlap {

/// `auto` is cuda wherever there is an NVIDIA driver; a broken GPU is then an error, not a
/// fall-back.
BackendKind choose_backend(BackendKind asked);

/// Sets the plan's number of ranks: the launcher's, the user's, or the back end's default.
void choose_ranks(const Invocation& invocation, Plan& plan);

struct Finished {
  int exit_code = kExitDone;
  bool was_stopped = false;  // by a signal or by bad input, so that nothing more is to be started
  std::string report;        // as the last ranks wrote it
  bool reached_all = false;  // every case was measured, skipped or found wrong
};

/// Starts fresh ones for each launch of each value of the env axis. Under a launcher this process
/// becomes the worker, and does not return.
Finished start_workers(Plan plan, const Gate& gate = {});

/// Then no GPU or launcher is needed.
inline bool only_lists(const Invocation& invocation) {
  return invocation.flags.contains("dry-run") || invocation.flags.contains("benchmark_list_tests");
}

}  // namespace overlap
