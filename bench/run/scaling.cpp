#include "bench/run/scaling.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "bench/results/parts.hpp"
#include "bench/results/result_folder.hpp"
#include "bench/results/saved_run.hpp"
#include "bench/session/dry_run.hpp"
#include "bench/session/user_kernels.hpp"
#include "bench/session/workers.hpp"
#include "harness/base/text.hpp"
#include "harness/output/console.hpp"
#include "harness/output/render.hpp"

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

void list_each_count(const std::vector<Plan>& plans) {
  Report all;
  Value::List runs;
  for (const Plan& plan : plans) {
    const Report part = dry_run_report(plan);
    all.append(part);
    all.rows.append(part.rows);
    all.asides = part.asides;
    runs.emplace_back(part.fields);
  }
  all.fields = {{"cases", all.rows}, {"runs", runs}};
  print_report(all, plans.front().settings.format);
}

}  // namespace

int measure_each_count(const Invocation& invocation, void (*add_cases)(const Invocation&, Plan&),
                       PublishParts publish, const Gate& gate) {
  if (invocation.flags.contains("benchmark_list_tests"))
    return start_measuring(invocation, add_cases);
  std::vector<Plan> plans = plans_for(invocation, add_cases);
  if (only_lists(invocation)) {
    list_each_count(plans);
    return kExitDone;
  }
  const Settings settings = plans.front().settings;
  const std::string folder =
      settings.output.empty() ? default_folder_name(settings.backend) : settings.output;
  open_for_parts(folder, settings.rank_counts, invocation.command_line, plans.front().resume);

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
    if (!gate.has_verdict()) print_report(report, settings.format);
    print_notice("results are in " + folder);
  }
  if (worst != kExitDone)
    print_notice("To measure what is missing: " + resuming_command(invocation, folder));
  return reached_all ? gate.conclude(folder, worst) : worst;
}

}  // namespace overlap
