#include "bench/session/dry_run.hpp"

#include <fmt/format.h>

#include <set>

#include "bench/results/case_row.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

/// The variables that a run would set, and where it would write.
std::vector<std::string> effects_of(const Plan& plan) {
  std::set<std::string> changes;
  for (const Case& item : plan.cases) {
    for (const auto& [name, value] : item.env)
      changes.insert(value ? fmt::format("It would set {}={}", name, *value)
                           : "It would unset " + name);
  }
  std::vector<std::string> effects(changes.begin(), changes.end());
  if (!changes.empty()) {
    effects.emplace_back(
        "Variables can make NCCL load a library or write a file, so trust a config like a script.");
  }
  for (const auto& [typed, file] : plan.kernel_files)
    effects.push_back("It would run the code in " + file);
  if (!plan.settings.output.empty())
    effects.push_back("It would write its results to " + plan.settings.output);
  if (!plan.settings.timeline.empty())
    effects.push_back("It would write a timeline to " + plan.settings.timeline);
  return effects;
}

}  // namespace

Report dry_run_report(const Plan& plan) {
  const Settings& settings = plan.settings;
  const std::vector<std::string> effects = effects_of(plan);
  Report report;
  report.heading(fmt::format("{} for the {} back end with {}", counted(plan.cases.size(), "case"),
                             name_of(settings.backend),
                             counted(static_cast<std::size_t>(settings.ranks), "rank")));
  for (const Case& item : plan.cases) {
    report.item(case_name(item));
    Row row = case_row(item, item.calls, {settings.backend, settings.ranks});
    report.rows.add(std::move(row));
  }
  report.section("Besides measuring", effects);
  report.section("Notes", plan.notes);
  report.fields = {{"notes", plan.notes}, {"effects", effects}, {"cases", report.rows}};
  report.asides = plan.notes;
  report.asides.insert(report.asides.end(), effects.begin(), effects.end());
  return report;
}

}  // namespace overlap
