#include "bench/session/start.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include "bench/results/chrome_trace.hpp"
#include "bench/results/google_benchmark.hpp"
#include "bench/results/reported_run.hpp"
#include "bench/results/result_folder.hpp"
#include "bench/session/dry_run.hpp"
#include "bench/session/user_kernels.hpp"
#include "bench/session/workers.hpp"
#include "harness/output/console.hpp"
#include "harness/output/render.hpp"
#include "harness/ranks/launcher.hpp"

namespace overlap {
namespace {

void list_cases(const Plan& plan, bool names_only) {
  if (!names_only) return print_report(dry_run_report(plan), plan.settings.format);
  for (const Case& item : plan.cases) print_result(case_name(item) + "\n");
  std::ranges::for_each(plan.notes, print_notice);
}

void say_how_to_resume(const Invocation& invocation, const Plan& plan) {
  const ReportedRun saved = read_run(plan.settings.output);
  const std::string command = resuming_command(invocation, plan.settings.output);
  if (saved.lacks_remedies())
    return print_notice("the causes are saved. To measure the remedies: " + command);
  const std::size_t finished = count_finished(saved.summaries);
  if (!is_unfinished(saved.manifest, finished)) return;
  const std::size_t begun = saved.summaries.size() - finished;
  print_notice(fmt::format("cases saved: {} of {}{}. To measure the rest: {}", finished,
                           saved.manifest.cases.size(),
                           begun == 0 ? "" : fmt::format(", and {} more in part", begun), command));
}

}  // namespace

Plan plan_for(const Invocation& invocation) {
  Plan plan{.command = invocation.command->name,
            .command_line = invocation.command_line,
            .settings = invocation.settings,
            .resume = invocation.flags.contains("resume"),
            .notes = invocation.notes,
            .screen = current_screen()};
  plan.live_progress = isatty(STDERR_FILENO) != 0 && environment_value("TERM") != "dumb";
  if (plan.resume && plan.settings.output.empty())
    throw InputError("--resume needs the folder to finish: add -o DIR");
  plan.settings.backend = choose_backend(plan.settings.backend);
  return plan;
}

std::string resuming_command(const Invocation& invocation, const std::string& folder) {
  return invocation.command_line + (invocation.flags.contains("resume") ? "" : " --resume") +
         (invocation.settings.output.empty() ? " -o " + shell_word(folder) : "");
}

void add_to_plan(const Expansion& expansion, const Invocation& invocation, Plan& plan) {
  refuse_secrets(
      {.cases = expansion.cases});  // the command is saved with those that it filters out
  const auto filter = invocation.flags.find("benchmark_filter");
  plan.cases = filter_cases(expansion.cases,
                            filter == invocation.flags.end() ? "" : filter->second.only_value());
  plan.notes.insert(plan.notes.end(), expansion.notes.begin(), expansion.notes.end());
}

bool can_observe_freely(const Plan& plan) {
  return plan.settings.backend == BackendKind::cuda &&
         std::ranges::count(plan.cases, LaunchMode::live, &Case::launch) == 0;
}

int start_measuring(const Invocation& invocation, void (*add_cases)(const Invocation&, Plan&),
                    const Gate& gate) {
  Plan plan = plan_for(invocation);
  Settings& settings = plan.settings;
  const bool only_listing = only_lists(invocation);
  const bool leads = launcher_placement().value_or(Placement{}).rank == 0;
  if (settings.output.empty()) settings.output = default_folder_name(settings.backend);
  if (leads && !only_listing) require_usable_folder(settings.output, plan.resume);
  if (leads && !settings.timeline.empty()) require_trace_path(settings.timeline, settings.output);
  choose_ranks(invocation, plan);
  add_cases(invocation, plan);
  refuse_secrets(plan);
  find_kernel_files(invocation, plan);
  if (only_listing) {
    if (settings.fit_link_us > 0)
      plan.notes.emplace_back("On a slow link, fit-link will make these sizes smaller.");
    settings.output = invocation.settings.output;  // a real run would draw another default name
    if (leads) list_cases(plan, invocation.flags.contains("benchmark_list_tests"));
    return kExitDone;
  }

  if (leads) {
    for (const std::string& note : plan.notes) print_notice(note);
  }
  const auto [exit_code, was_stopped, report, reached_all] = start_workers(plan, gate);
  if (!gate.has_verdict()) print_result(report);
  const bool saved =
      exit_code != kExitBadInput && exists(std::filesystem::path(settings.output) / kManifestFile);
  if (saved) print_notice("results are in " + settings.output);
  if (saved && exit_code == kExitRunFailed) say_how_to_resume(invocation, plan);
  return reached_all ? gate.conclude(settings.output, exit_code) : exit_code;
}

}  // namespace overlap
