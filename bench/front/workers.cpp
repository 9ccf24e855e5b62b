#include "bench/front/workers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "harness/core/files.hpp"
#include "harness/core/wire.hpp"
#include "harness/ranks/launcher.hpp"
#include "harness/report/console.hpp"

namespace overlap {
namespace {

namespace fs = std::filesystem;

constexpr int kDefaultHostRanks = 2;

std::string worker_program(BackendKind backend) {
  const fs::path path =
      fs::read_symlink("/proc/self/exe").parent_path() / ("overlap-bench-" + name_of(backend));
  if (!exists(path)) {
    throw RunError(
        fmt::format("this build has no {} back end ({} is missing): it needs {} when it is built",
                    name_of(backend), path.string(),
                    backend == BackendKind::cuda ? "the CUDA toolkit, cuDNN and NCCL" : "oneDNN"));
  }
  return path;
}

int count_gpus(double timeout_s) {
  const Captured answer =
      run_and_capture({worker_program(BackendKind::cuda), "--count-gpus"}, timeout_s);
  const std::string text = trim(answer.text);
  if (answer.exit_code == kExitRunFailed) throw RunError(text);
  if (answer.exit_code != 0) {
    throw RunError("the cuda back end cannot start; are its libraries on LD_LIBRARY_PATH? " + text);
  }
  return std::stoi(split(text, '\n').back());
}

int ranks_for_listing(Plan& plan) {
  try {
    return count_gpus(plan.settings.timeout_s);
  } catch (const RunError&) {
    plan.notes.emplace_back(
        "No GPU is here to count, so this assumes 2 ranks; -g N lists another box's cases.");
    return 2;
  }
}

}  // namespace

BackendKind choose_backend(BackendKind asked) {
  if (asked != BackendKind::automatic) return asked;
  constexpr const char* kDriverFiles[] = {"/proc/driver/nvidia/version", "/dev/nvidiactl",
                                          "/usr/lib/wsl/lib/libcuda.so.1"};
  const auto present = [](const char* path) {
    std::error_code ignored;
    return fs::exists(path, ignored);
  };
  return std::ranges::any_of(kDriverFiles, present) ? BackendKind::cuda : BackendKind::host;
}

void choose_ranks(const Invocation& invocation, Plan& plan) {
  int& ranks = plan.settings.ranks;
  if (const auto placement = launcher_placement()) {
    if (ranks != 0 && ranks != placement->size) {
      if (invocation.ranks_from_flag) {
        throw InputError(
            fmt::format("-g {} disagrees with the {} that the launcher started; leave -g out",
                        ranks, counted(static_cast<std::size_t>(placement->size), "rank")));
      }
      plan.notes.push_back(
          fmt::format("The config's ranks = {} had no effect: the launcher started {}.", ranks,
                      placement->size));
    }
    ranks = placement->size;
  } else if (plan.settings.backend == BackendKind::host) {
    if (ranks == 0) ranks = kDefaultHostRanks;
  } else if (invocation.dry_run || invocation.list_tests) {
    if (ranks == 0) ranks = ranks_for_listing(plan);
  } else {
    const int gpus = count_gpus(plan.settings.timeout_s);
    if (ranks > gpus) {
      throw InputError(
          fmt::format("{} ranks need a GPU each, and this host shows {}. For several "
                      "hosts, start overlap-bench with mpirun or srun",
                      ranks, gpus));
    }
    if (ranks == 0) ranks = gpus;
  }
}

int start_workers(Plan plan) {
  const bool under_launcher = launcher_placement().has_value();
  // Not through mpirun: Open MPI 5 can move half a line of standard output to standard error.
  const MemoryFile report;
  if (!under_launcher) plan.report_path = report.path();
  const MemoryFile plan_file(to_wire(plan));
  const Arguments worker = {worker_program(plan.settings.backend), "--plan", plan_file.path()};
  if (under_launcher) replace_process(worker);
  const int exit_code = run_ranks(plan.settings.ranks, worker);
  if (plan.live_progress) erase_progress_line();
  print_result(report.text());
  if (exit_code == kExitDone || exit_code == kExitBadInput || exit_code == kExitRunFailed)
    return exit_code;
  print_notice(exit_code > 128 ? fmt::format("the run was ended by signal {}", exit_code - 128)
                               : fmt::format("the ranks ended with status {}", exit_code));
  return kExitRunFailed;
}

}  // namespace overlap
