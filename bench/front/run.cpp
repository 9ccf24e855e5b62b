#include <fmt/format.h>
#include <unistd.h>

#include "bench/front/commands.hpp"
#include "bench/front/workers.hpp"
#include "harness/config/expand.hpp"
#include "harness/core/axes.hpp"
#include "harness/ranks/launcher.hpp"
#include "harness/report/console.hpp"
#include "harness/report/report.hpp"
#include "harness/results/google_benchmark.hpp"
#include "harness/results/result_folder.hpp"

namespace overlap {
namespace {

std::string case_names(const std::vector<Case>& cases) {
  std::string text;
  for (const Case& item : cases) text += case_name(item) + "\n";
  return text;
}

}  // namespace

int run_command(const Invocation& invocation, Plan& plan) {
  Settings& settings = plan.settings;
  const bool only_listing = invocation.dry_run || invocation.list_tests;
  const bool leads = launcher_placement().value_or(Placement{}).rank == 0;
  settings.backend = choose_backend(settings.backend);
  if (settings.output.empty()) settings.output = default_folder_name(settings.backend);
  if (leads && !only_listing) require_usable_folder(settings.output, invocation.resume);
  choose_ranks(invocation, plan);

  const Expansion expansion = expand_sweeps(invocation.sweeps, settings.backend, settings.ranks);
  plan.cases = filter_cases(expansion.cases, invocation.filter);
  plan.notes.insert(plan.notes.end(), expansion.notes.begin(), expansion.notes.end());
  if (only_listing) {
    if (leads) print_result(invocation.list_tests ? case_names(plan.cases) : dry_run_report(plan));
    return kExitDone;
  }

  plan.resume = invocation.resume;
  plan.live_progress = isatty(STDERR_FILENO) != 0 && environment_value("TERM") != "dumb";
  const int exit_code = start_workers(plan);
  const std::filesystem::path folder = settings.output;
  if (exit_code != kExitBadInput && exists(folder / kManifestFile))
    print_notice("results are in " + settings.output);
  if (exit_code == kExitRunFailed && exists(folder / kManifestFile)) {
    const SavedRun saved = read_saved_run(folder);
    if (saved.finished.size() < saved.manifest.cases.size()) {
      print_notice(fmt::format(
          "cases saved: {} of {}. To measure the rest: {}{}{}", saved.finished.size(),
          saved.manifest.cases.size(), plan.command_line, plan.resume ? "" : " --resume",
          invocation.settings.output.empty() ? " -o " + shell_word(settings.output) : ""));
    }
  }
  return exit_code;
}

}  // namespace overlap
