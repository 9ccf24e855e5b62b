#include "bench/session/dry_run.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "harness/model/axes.hpp"
#include "harness/output/page.hpp"
#include "harness/results/summary_table.hpp"

namespace overlap::inline session {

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
  if (!plan.settings.output.empty())
    effects.push_back("It would write its results to " + plan.settings.output);
  if (!plan.settings.timeline.empty())
    effects.push_back("It would write a timeline to " + plan.settings.timeline);
  return effects;
}

std::string dry_run_report(const Plan& plan) {
  const Settings& settings = plan.settings;
  const Table table = case_table(plan.cases, settings.backend, settings.ranks);
  if (settings.format == Format::csv) return to_csv(table);
  const std::vector<std::string> effects = effects_of(plan);
  if (settings.format == Format::json)
    return json_text({{"notes", plan.notes}, {"effects", effects}, {"cases", json_rows(table)}});
  Page page(settings.format);
  page.heading(fmt::format("{} for the {} back end with {}", counted(plan.cases.size(), "case"),
                           name_of(settings.backend),
                           counted(static_cast<std::size_t>(settings.ranks), "rank")));
  for (const Case& item : plan.cases) page.item(case_name(item));
  if (!effects.empty()) page.heading("Besides measuring");
  for (const std::string& effect : effects) page.item(effect);
  if (!plan.notes.empty()) page.heading("Notes");
  for (const std::string& note : plan.notes) page.item(note);
  return page.text();
}

}  // namespace overlap::inline session
