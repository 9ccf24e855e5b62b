#include "bench/run/command.hpp"

#include <algorithm>

#include "bench/results/reported_run.hpp"
#include "bench/results/result_folder.hpp"
#include "bench/results/saved_run.hpp"
#include "bench/session/dry_run.hpp"
#include "bench/session/user_kernels.hpp"
#include "bench/session/variable_warnings.hpp"
#include "bench/session/workers.hpp"
#include "harness/base/text.hpp"
#include "harness/output/console.hpp"
#include "harness/ranks/launcher.hpp"

namespace overlap {
namespace {

/// All are checked before any is started.
std::vector<Plan> plans_for(const Invocation& invocation,
                            void (*add_cases)(const Invocation&, Plan&)) {
  if (!invocation.settings.timeline.empty())
    throw InputError(
        "--timeline takes one number of ranks; afterwards, give report one of the ranks-N folders");
  std::vector<Plan> plans;
  for (const int ranks : invocation.settings.rank_counts) {
    Plan& plan = plans.emplace_back(plan_for(invocation));
    plan.settings.ranks = ranks;
    choose_ranks(invocation, plan);
    add_cases(invocation, plan);
    find_kernel_files(invocation, plan);
  }
  return plans;
}

constexpr const char* kIntro =
    R"(Times a kernel alone, collectives alone, one after the other, and overlapped.
It says whether overlap pays, and which value of each setting is fastest.

Examples:
  A first look at this box, in about a minute:
    overlap-bench run quick
  How much do 32 MiB all-reduces slow my own kernel, step() in mine.py?
    overlap-bench run --compute py:mine.py:step --size 32M
  Which NCCL settings are best? (needs 2 GPUs)
    overlap-bench run --size 32M --max-ctas 4,8,16 --env NCCL_ALGO=Ring,Tree
  Tensor parallelism: does it pay to overlap an all-gather with its GEMM?
  Here 8192 tokens of hidden size 8192 in bf16 are 128 MiB, and each rank's
  share of the weight has 7168 columns:
    overlap-bench run --chain all-gather:128M+gemm:8192x7168x8192:bf16 \
        --dtype bf16
  A CI gate: record a baseline once, and then fail if the box gets slower:
    overlap-bench run ci -o base
    overlap-bench run ci --baseline base
  On several hosts:
    mpirun -n 16 --bind-to none overlap-bench run quick)";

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

/// As start_measuring, once for each number of ranks, into one folder.
int measure_each_count(const Invocation& invocation, void (*add_cases)(const Invocation&, Plan&),
                       PublishParts publish, const Gate& gate) {
  if (invocation.flags.contains("benchmark_list_tests"))
    return start_measuring(invocation, add_cases);
  std::vector<Plan> plans = plans_for(invocation, add_cases);
  if (only_lists(invocation)) {
    print_report(dry_run_report(plans), invocation.settings.format, invocation.screen);
    return kExitDone;
  }
  const Settings settings = plans.front().settings;
  const std::string folder =
      settings.output.empty() ? default_folder_name(settings.backend) : settings.output;
  open_for_parts(folder, settings.rank_counts, invocation.command_line, plans.front().resume);
  warn_of_variables(plans.front());

  int worst = kExitDone;
  bool has_results = false;
  bool reached_all = true;
  std::map<std::string, int> pilot_calls;  // so that every number of ranks does the same compute
  for (Plan& plan : plans) {
    plan.settings.output = part_for(folder, plan.settings.ranks);
    plan.resume = holds_inner_run(plan.settings.output);
    plan.pilot_calls = pilot_calls;
    print_notice("with " + counted(static_cast<std::size_t>(plan.settings.ranks), "rank"));
    std::ranges::for_each(plan.notes, print_notice);
    const Finished finished = start_workers(plan, gate);
    reached_all = reached_all && finished.reached_all;
    if (finished.exit_code == kExitBadInput) return kExitBadInput;
    if (finished.exit_code != kExitDone) worst = finished.exit_code;
    if (holds_inner_run(plan.settings.output)) {
      has_results = true;
      pilot_calls = read_manifest(plan.settings.output).pilot_calls;
      std::erase_if(pilot_calls,
                    [](const auto& each) { return each.first.starts_with("repeats/"); });
    }
    if (finished.was_stopped) break;
  }
  if (has_results) {
    const Report report = publish(folder);
    print_notice("results are in " + folder);
    if (!gate.has_verdict()) print_report(report, settings.format, invocation.screen);
  }
  if (worst != kExitDone)
    print_notice("To measure what is missing: " + resuming_command(invocation, folder));
  return reached_all ? gate.conclude(folder, worst) : worst;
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
                            "how many processes to start, one for each GPU; a list like 2,4,8 "
                            "shows how it scales (default: every visible GPU, or 2 on CPUs)"));
  std::ranges::find(options, "launches", &Option::name)->help =
      "how many times to start fresh processes, since two starts can differ (default 1, or 6 for "
      "each value of --env). auto, for a gate's baseline, starts them 6 to 48 times. Not to be "
      "confused with --launch";
  std::ranges::copy(gating.options, std::back_inserter(options));
  return {
      .name = "run",
      .summary = "How much: time kernels and collectives, alone and overlapped",
      .intro = kIntro,
      .footer = measuring_footer() + "\nWith --baseline, also 1 slower and 2 cannot judge.",
      .operands = config_operand(),
      .options = std::move(options),
      .common_flags =
          "compute collective size chain pieces max-ctas env baseline ranks output dry-run verbose",
      .run =
          [publish, open = gating.open](const Invocation& invocation) {
            return start_run(invocation, publish, *open(invocation));
          },
      .sweeps_ranks = true};
}

}  // namespace overlap
