#include "harness/ranks/launcher.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "harness/base/errors.hpp"
#include "harness/base/files.hpp"
#include "harness/base/text.hpp"
#include "harness/cases/machine.hpp"

namespace overlap {
namespace {

// Each rank's parent. A killed rank cannot speak, and a quiet mpirun does not name it. The ranks
// that the launcher ends afterwards go unmentioned, since it signals their whole process group.
constexpr const char* kNameKilledRank = R"sh("$@"; status=$?
[ $status -le 128 ] || [ $status -gt 192 ] ||
echo "overlap-context: rank ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} was ended by \
signal $((status - 128)); if nobody sent it, dmesg may say why" >&2
exit $status)sh";

std::optional<Placement> placement_from(const char* rank_name, const char* size_name) {
  const std::string rank = environment_value(rank_name);
  const std::string size = environment_value(size_name);
  if (rank.empty() || size.empty()) return std::nullopt;
  return Placement{static_cast<int>(parse_integer(rank, 0, INT32_MAX)),
                   static_cast<int>(parse_integer(size, 1, INT32_MAX))};
}

int usable_cpus() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
}

std::string launcher_program() {
  std::string chosen = environment_value("OVERLAP_BENCH_MPIEXEC");
  if (!chosen.empty()) return chosen;
  // An archive may have been unpacked on a box that keeps its MPI elsewhere.
  return access(OVERLAP_MPIEXEC, X_OK) == 0 ? OVERLAP_MPIEXEC : "mpiexec";
}

Arguments launcher_command(int ranks) {
  Arguments command = {launcher_program(), "-n", std::to_string(ranks)};
  // The workers bind themselves, so the launcher must leave them every core.
#if OVERLAP_OPEN_MPI
  command.insert(command.end(), {"--host", fmt::format("localhost:{}", ranks), "--oversubscribe",
                                 "--bind-to", "none", "--allow-run-as-root"});
  // Open MPI will not start without an ssh, though one host needs none.
  setenv("OMPI_MCA_plm_rsh_agent", "/bin/false", 0);
  setenv("PRTE_MCA_plm_ssh_agent", "/bin/false", 0);
  setenv("OMPI_MCA_orte_execute_quiet", "1", 0);  // the workers report their own failures
  if (ranks > usable_cpus()) setenv("OMPI_MCA_mpi_yield_when_idle", "1", 0);
#else
  command.insert(command.end(), {"-hosts", "localhost", "-launcher", "fork", "-bind-to", "none"});
  if (ranks > usable_cpus()) setenv("MPIR_CVAR_POLLS_BEFORE_YIELD", "1", 0);
#endif
  command.insert(command.end(), {"/bin/sh", "-c", kNameKilledRank, "rank"});
  return command;
}

}  // namespace

std::optional<Placement> launcher_placement() {
  if (auto open_mpi = placement_from("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"))
    return open_mpi;
  // A batch script, and a shell from salloc or srun --pty, have Slurm's variables too.
  if (!environment_value("SLURM_PTY_PORT").empty() &&
      environment_value("MPI_LOCALRANKID").empty()) {
    return std::nullopt;
  }
  auto placement = placement_from("PMI_RANK", "PMI_SIZE");
  if (!placement) placement = placement_from("SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
  const bool lone_slurm_task =
      placement && placement->size == 1 && environment_value("MPI_LOCALRANKID").empty();
  return lone_slurm_task ? std::nullopt : placement;
}

std::optional<int> processes_of_foreign_launcher() {
  const auto is_set = [](const char* name) { return !environment_value(name).empty(); };
  const auto count_in = [](const char* name) {
    return static_cast<int>(std::strtol(environment_value(name).c_str(), nullptr, 10));
  };
  const int world = count_in("WORLD_SIZE");
  if (world <= 1 || !is_set("RANK")) return std::nullopt;
  const bool is_torchrun = is_set("TORCHELASTIC_RUN_ID");
  // Job scripts copy MPI's or Slurm's numbers into these names.
  if (const auto placement = launcher_placement();
      placement && (!is_torchrun || placement->size == world))
    return std::nullopt;
  // Kubeflow numbers whole pods in this way, and each of those has its own GPUs.
  if (is_set("PET_NODE_RANK") && !is_torchrun && !is_set("LOCAL_RANK")) return std::nullopt;
  return is_set("LOCAL_WORLD_SIZE") ? count_in("LOCAL_WORLD_SIZE") : world;
}

int run_ranks(int ranks, const Arguments& program, const Supervision& supervision) {
  Arguments command = ranks > 1 ? launcher_command(ranks) : Arguments{};
  command.insert(command.end(), program.begin(), program.end());
  return run_kept(command, supervision);
}

std::string why_no_rank_started(int ranks, const std::string& program, int exit_code) {
  constexpr const char* kRemedy =
      "Install the MPI that overlap-bench was built with, or name its launcher in "
      "OVERLAP_BENCH_MPIEXEC";
  if (ranks == 1)
    return fmt::format("{} could not start, and ended with status {}", program, exit_code);
  if (exit_code == kCannotStart)
    return fmt::format("cannot start {}, or it cannot start {}. {}", launcher_program(), program,
                       kRemedy);
  return fmt::format("the launcher {} ended with status {} before any rank started. {}{}",
                     launcher_program(), exit_code, kRemedy,
                     OVERLAP_OPEN_MPI && exit_code != 0
                         ? ". With OMPI_MCA_orte_execute_quiet=0, Open MPI gives its reason"
                         : "");
}

void replace_process(const Arguments& program) {
  execute(program);
  throw RunError(fmt::format("cannot start {}: {}", program[0], system_reason()));
}

Captured run_and_capture(const Arguments& program, double timeout_s, const MemoryFile* output) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw RunError("cannot make a pipe: " + system_reason());
  const Descriptor from_child(ends[0]);
  const pid_t child = [&] {
    const Descriptor input(ends[1]);
    return fork_child([&] {
      dup2(output != nullptr ? output->descriptor() : input.get(), STDOUT_FILENO);
      dup2(input.get(), STDERR_FILENO);
      return execute(program);
    });
  }();

  Captured captured;
  std::array<char, 4 * kKiB> block{};
  while (true) {
    pollfd readable{from_child.get(), POLLIN, 0};
    if (poll(&readable, 1, static_cast<int>(timeout_s * 1000)) == 0) {
      kill(child, SIGKILL);
      throw RunError(fmt::format("{} did not answer within {} s", join(program, " "), timeout_s));
    }
    const ssize_t count = read(from_child.get(), block.data(), block.size());
    if (count <= 0) break;
    captured.text.append(block.data(), static_cast<std::size_t>(count));
  }
  int status = 0;
  waitpid(child, &status, 0);
  captured.exit_code = exit_code_of(status);
  return captured;
}

}  // namespace overlap
