#include "bench/run/command.hpp"

#include <algorithm>
#include "bench/session/options.hpp"
#include "bench/session/start.hpp"
#include "harness/ranks/launcher.hpp"

namespace overlap {
namespace {

constexpr const char* kExamples = R"(  overlap-bench run quick
  overlap-bench run --size 32M --max-ctas auto,4,8,16       (needs 2 GPUs)
  overlap-bench run --size 32M --env NCCL_ALGO=unset,Tree   (needs 2 GPUs)
  overlap-bench run ci --baseline base                      (a CI gate)
  overlap-bench run -g 2,4,8 ci                             (needs 8 GPUs)
  overlap-bench run --collective none --load sm:16          (needs a GPU)
  mpirun -n 16 --bind-to none overlap-bench run sweep.toml)";

bool sets_gpu_knob(const Case& item) {
  return item.communicator() != CommunicatorOptions{} || item.buffers != Buffers::plain ||
         item.kernel != KernelOptions{} || item.priority != Priority::normal ||
         item.order != Order{};
}

void add_sweeps(const Invocation& invocation, Plan& plan) {
  Settings& settings = plan.settings;
  add_to_plan(expand_sweeps(invocation.sweeps, settings.backend, settings.ranks), invocation, plan);
  if (!invocation.given.contains("observe") && can_observe_freely(plan))
    settings.method.observe = std::ranges::any_of(plan.cases, sets_gpu_knob);

  int& launches = settings.method.launches;
  if (launches == 0 && invocation.flags.contains("baseline")) launches = kAutoLaunches;
  if (launches == 0 || launches == 1) return;
  plan.restarts = !launcher_placement();
  if (!plan.restarts)
    plan.notes.emplace_back("launches had no effect: mpirun or srun starts the ranks once.");
}

int start_run(const Invocation& invocation, PublishParts publish, const Gate& gate) {
  require_axes_of(SchemeFamily::release, invocation.sweeps);
  validate_sweeps(invocation.sweeps);
  const bool scales = !invocation.settings.rank_counts.empty();
  if (scales && !launcher_placement())
    return measure_each_count(invocation, add_sweeps, publish, gate);
  if (scales && invocation.flags.contains("ranks"))
    throw InputError("-g with a list starts its own ranks, so run it without mpirun or srun");
  return start_measuring(invocation, add_sweeps, gate);
}

}  // namespace

Command run_command(PublishParts publish, const Gating& gating) {
  std::vector<Option> options =
      sweep_options(setting("ranks",
                            "ranks to start, or a list like 2,4,8 for a scaling table (default: "
                            "every visible GPU, or 2 on the host)"));
  std::ranges::find(options, "launches", &Option::name)->help =
      "how often to start the ranks (default 1, or 6 for each value of --env); auto records a "
      "baseline, in 6 to 48";
  std::ranges::copy(gating.options, std::back_inserter(options));
  return {.name = "run",
          .summary = "How much: time kernels and collectives, alone and overlapped",
          .footer =
              measuring_footer(kExamples) + "\nWith --baseline, also 1 slower and 2 cannot judge.",
          .operands = config_operand(),
          .options = std::move(options),
          .run =
              [publish, open = gating.open](const Invocation& invocation) {
                return start_run(invocation, publish, *open(invocation));
              },
          .sweeps_ranks = true};
}

}  // namespace overlap
