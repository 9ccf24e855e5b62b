#pragma once

#include <optional>
#include <string>

#include "harness/base/files.hpp"
#include "harness/ranks/keeper.hpp"

// Starting ranks. Nothing here links MPI.
namespace overlap {

struct Placement {
  int rank = 0;
  int size = 1;
};

/// This process's place in a job that mpirun or srun started, if it is in one.
std::optional<Placement> launcher_placement();

/// How many processes torchrun, DeepSpeed or the like started on this host, if this is one of
/// several. MPI cannot join those into a job.
std::optional<int> processes_of_foreign_launcher();

/// Starts `ranks` copies of a program on this host, passes signals on to them, and returns their
/// exit code, or 128 plus the signal that ended the run. None is left when it returns.
int run_ranks(int ranks, const Arguments& program, const Supervision& supervision = {});

/// For an exit code of run_ranks, where the program never ran.
std::string why_no_rank_started(int ranks, const std::string& program, int exit_code);

[[noreturn]] void replace_process(const Arguments& program);

struct Captured {
  int exit_code = 0;
  std::string text;  // standard output and error
};

/// Throws RunError if the program has not ended by the timeout. With an `output`, only standard
/// error is captured.
Captured run_and_capture(const Arguments& program, double timeout_s,
                         const MemoryFile* output = nullptr);

}  // namespace overlap
