#pragma once

#include <set>

#include "harness/config/command_line.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

/// A gate's budget, in sets of launches.
inline constexpr int kMostSets = 8;

/// What a run that is meant for a gate does beyond measuring. As it stands, this one does nothing.
class Gate {
 public:
  Gate() = default;
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  virtual ~Gate() = default;

  /// Called for each number of ranks, before any is measured with it.
  virtual void prepare(Plan& /*plan*/) const {}
  /// The contests that need another set of launches, after `sets` of them.
  virtual std::set<std::string> due_again(const Plan& /*plan*/, int /*sets*/) const { return {}; }
  /// Whether the verdict is printed in the place of the run's own report.
  virtual bool has_verdict() const { return false; }
  /// Takes the exit code of a run that reached every case, and returns the program's.
  virtual int conclude(const std::string& /*folder*/, int exit_code) const { return exit_code; }
};

// The front program links neither CUDA nor MPI. To measure, it starts a back end's worker program.

/// `auto` is cuda wherever there is an NVIDIA driver; a broken GPU is then an error, not a
/// fall-back.
BackendKind choose_backend(BackendKind asked);

/// The major part of the first GPU's compute capability; nothing where there is no GPU to ask.
std::optional<int> gpu_generation(double timeout_s);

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
