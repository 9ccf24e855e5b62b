#include <fmt/format.h>
#include <unistd.h>

#include "bench/commands.hpp"
#include "bench/session/dry_run.hpp"
#include "bench/session/workers.hpp"
#include "bench/tune/candidates.hpp"
#include "harness/config/model_file.hpp"
#include "harness/model/axes.hpp"
#include "harness/output/console.hpp"
#include "harness/output/render.hpp"
#include "harness/ranks/launcher.hpp"
#include "harness/results/chrome_trace.hpp"
#include "harness/results/google_benchmark.hpp"
#include "harness/results/result_folder.hpp"

namespace overlap {
namespace {

void list_cases(const Plan& plan, bool names_only) {
  if (!names_only) return print_report(dry_run_report(plan), plan.settings.format);
  for (const Case& item : plan.cases) print_result(case_name(item) + "\n");
  std::ranges::for_each(plan.notes, print_notice);
}

void keep_explainable(std::vector<Case>& cases, int ranks) {
  std::erase_if(cases, [](const Case& item) {
    return !item.has_compute() || !item.has_collective() || item.has_load();
  });
  if (cases.empty()) {
    throw InputError(
        "explain needs a case with a kernel, a collective and no load, since it chooses the loads "
        "itself. For a load of your own, use run");
  }
  if (ranks == 1) {
    std::erase_if(cases,
                  [](const Case& item) { return item.collective != CollectiveKind::send_recv; });
    if (cases.empty()) {
      throw InputError(
          "explain needs 2 or more ranks for this collective, which launches no kernel on one. "
          "--collective send-recv does");
    }
  }
  if (std::ranges::count(cases, cases.front().env, &Case::env) != std::ssize(cases)) {
    throw InputError("explain takes one value of each env variable; run can sweep them");
  }
}

bool sets_gpu_knob(const Case& item) {
  return item.max_ctas > 0 || item.kernel != KernelOptions{} || item.priority != Priority::normal ||
         item.order != Order{};
}

/// Nothing unless the user chose one.
std::optional<DataType> chosen_dtype(const std::vector<Sweep>& sweeps) {
  for (const Sweep& sweep : sweeps) {
    if (const auto entry = sweep.axes.find("dtype"); entry != sweep.axes.end())
      return product({*entry}, true).front().dtype;
  }
  return std::nullopt;
}

void add_cases(const Invocation& invocation, Plan& plan) {
  Settings& settings = plan.settings;
  if (plan.command == Command::tune && settings.ranks == 1) {
    throw InputError(
        "tune needs 2 or more ranks, since its advice depends on the link. On one GPU, "
        "overlap-bench explain shows what NCCL's kernel does to compute");
  }
  std::vector<Sweep> sweeps = invocation.sweeps;
  if (plan.command == Command::explain && settings.ranks == 1) {
    for (Sweep& sweep : sweeps)
      sweep.axes.try_emplace("collective", Entry{{"send-recv"}, "--collective"});
  }
  if (plan.command == Command::tune)
    plan.model = read_model(settings.model, chosen_dtype(sweeps), plan.notes);
  const Expansion expansion =
      plan.command == Command::tune
          ? expand_candidates(sweeps, plan.model, settings.backend, settings.ranks)
          : expand_sweeps(sweeps, settings.backend, settings.ranks);
  plan.cases = filter_cases(expansion.cases, invocation.filter);
  plan.notes.insert(plan.notes.end(), expansion.notes.begin(), expansion.notes.end());
  if (plan.command == Command::explain) keep_explainable(plan.cases, settings.ranks);
  if (!invocation.observe_given && plan.command != Command::tune &&
      settings.backend == BackendKind::cuda) {
    settings.method.observe =
        plan.command == Command::explain || std::ranges::any_of(plan.cases, sets_gpu_knob);
  }
}

void say_how_to_resume(const Invocation& invocation, const Plan& plan) {
  const SavedRun saved = read_saved_run(plan.settings.output);
  if (!is_unfinished(saved.manifest, saved.finished.size())) return;
  print_notice(fmt::format(
      "cases saved: {} of {}. To measure the rest: {}{}{}", saved.finished.size(),
      saved.manifest.cases.size(), plan.command_line, plan.resume ? "" : " --resume",
      invocation.settings.output.empty() ? " -o " + shell_word(plan.settings.output) : ""));
}

}  // namespace

int run_command(const Invocation& invocation, Plan& plan) {
  Settings& settings = plan.settings;
  const bool only_listing = invocation.dry_run || invocation.list_tests;
  const bool leads = launcher_placement().value_or(Placement{}).rank == 0;
  plan.notes = invocation.notes;
  settings.backend = choose_backend(settings.backend);
  if (settings.output.empty()) settings.output = default_folder_name(settings.backend);
  if (leads && !only_listing) require_usable_folder(settings.output, invocation.resume);
  if (leads && !settings.timeline.empty()) require_trace_path(settings.timeline, settings.output);
  choose_ranks(invocation, plan);
  add_cases(invocation, plan);
  if (only_listing) {
    if (settings.fit_link_us > 0)
      plan.notes.emplace_back("On a slow link, fit-link will make these sizes smaller.");
    settings.output = invocation.settings.output;  // a real run would draw another default name
    if (leads) list_cases(plan, invocation.list_tests);
    return kExitDone;
  }

  plan.resume = invocation.resume;
  plan.live_progress = isatty(STDERR_FILENO) != 0 && environment_value("TERM") != "dumb";
  if (leads) {
    for (const std::string& note : plan.notes) print_notice(note);
  }
  const int exit_code = start_workers(plan);
  const bool saved =
      exit_code != kExitBadInput && exists(std::filesystem::path(settings.output) / kManifestFile);
  if (saved) print_notice("results are in " + settings.output);
  if (saved && exit_code == kExitRunFailed) say_how_to_resume(invocation, plan);
  return exit_code;
}

}  // namespace overlap
