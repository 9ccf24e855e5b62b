#pragma once

#include "harness/config/command_line.hpp"

// The front program links neither CUDA nor MPI. To measure, it starts a back end's worker program.
namespace overlap::inline session {

/// `auto` is cuda wherever there is an NVIDIA driver; a broken GPU is then an error, not a
/// fall-back.
BackendKind choose_backend(BackendKind asked);

/// Sets the plan's number of ranks: the launcher's, the user's, or the back end's default.
void choose_ranks(const Invocation& invocation, Plan& plan);

/// Starts fresh ones for each value of the env axis, and returns the exit code. Under a launcher
/// this process becomes the worker, and does not return.
int start_workers(Plan plan);

/// Then no GPU or launcher is needed.
inline bool only_lists(const Invocation& invocation) {
  return invocation.flags.contains("dry-run") || invocation.flags.contains("benchmark_list_tests");
}

}  // namespace overlap::inline session
