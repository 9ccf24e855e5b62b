#include "harness/ranks/launcher.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "harness/core/errors.hpp"
#include "harness/core/files.hpp"
#include "harness/core/machine.hpp"
#include "harness/core/text.hpp"

namespace overlap {
namespace {

// Each rank's parent. A killed rank cannot speak, and a quiet mpirun does not name it. The ranks
// that the launcher ends afterwards go unmentioned, since it signals their whole process group.
constexpr const char* kNameKilledRank = R"sh("$@"; status=$?
[ $status -le 128 ] || echo "overlap-bench: rank ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} was ended by \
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
  setenv("OMPI_MCA_plm_rsh_agent", "false", 0);
  setenv("PRTE_MCA_plm_ssh_agent", "false", 0);
  setenv("OMPI_MCA_orte_execute_quiet", "1", 0);  // the workers explain their own failures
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

int run_ranks(int ranks, const Arguments& program, const Supervision& supervision) {
  Arguments command = ranks > 1 ? launcher_command(ranks) : Arguments{};
  command.insert(command.end(), program.begin(), program.end());
  const int exit_code = run_kept(command, supervision);
  if (exit_code == kCannotStart) {
    throw RunError(fmt::format(
        "cannot start {}. Install the MPI that overlap-bench was built with, or name its launcher "
        "in OVERLAP_BENCH_MPIEXEC",
        command[0]));
  }
  return exit_code;
}

void replace_process(const Arguments& program) {
  execute(program);
  throw RunError(fmt::format("cannot start {}: {}", program[0], system_reason()));
}

Captured run_and_capture(const Arguments& program, double timeout_s) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw RunError("cannot make a pipe: " + system_reason());
  const Descriptor output(ends[0]);
  const pid_t child = [&] {
    const Descriptor input(ends[1]);
    return fork_child([&] {
      dup2(input.get(), STDOUT_FILENO);
      dup2(input.get(), STDERR_FILENO);
      return execute(program);
    });
  }();

  Captured captured;
  std::array<char, 4 * kKiB> block{};
  while (true) {
    pollfd readable{output.get(), POLLIN, 0};
    if (poll(&readable, 1, static_cast<int>(timeout_s * 1000)) == 0) {
      kill(child, SIGKILL);
      throw RunError(fmt::format("{} did not answer within {} s", join(program, " "), timeout_s));
    }
    const ssize_t count = read(output.get(), block.data(), block.size());
    if (count <= 0) break;
    captured.text.append(block.data(), static_cast<std::size_t>(count));
  }
  int status = 0;
  waitpid(child, &status, 0);
  captured.exit_code = exit_code_of(status);
  return captured;
}

}  // namespace overlap
