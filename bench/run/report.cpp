#include "bench/run/report.hpp"

#include <nlohmann/json.hpp>

#include <fmt/format.h>

#include <set>

#include "harness/model/axes.hpp"
#include "bench/run/conclusion.hpp"
#include "harness/output/page.hpp"
#include "bench/run/series_table.hpp"
#include "harness/output/text_table.hpp"
#include "harness/results/summary_table.hpp"

namespace overlap {
namespace {

std::string sweep_page(const std::vector<Summary>& summaries, const RunFacts& facts,
                       const std::vector<std::string>& notes, Format format) {
  Page page(format);
  page.heading(title(facts));
  for (const std::string& note : notes) page.item(note);
  const auto all_series = split_into_series(summaries);
  for (const auto& series : all_series) add_series(page, series, facts);

  std::set<Flag> flags;
  for (const Summary& summary : summaries) flags.insert(summary.flags.begin(), summary.flags.end());
  if (!flags.empty()) page.heading("Flags");
  for (const Flag flag : flags) page.item(name_of(flag) + ": " + flag_advice(flag, facts.backend));

  page.heading(fmt::format("Conclusions ({})", facts.backend_label()));
  for (const auto& series : all_series) {
    const std::string text = conclusion(series);
    page.named_item(series_heading(series), text.empty() ? "Not measured." : text);
  }
  return page.text();
}

}  // namespace

std::string sweep_report(const std::vector<Summary>& summaries, const RunFacts& facts,
                         const std::vector<std::string>& notes, Format format) {
  if (format == Format::csv) return to_csv(summary_table(summaries, facts));
  if (format != Format::json) return sweep_page(summaries, facts, notes, format);
  Json json = json_heading(facts);
  json["notes"] = notes;
  json["cases"] = json_rows(summary_table(summaries, facts));
  json["conclusions"] = Json::array();
  for (const auto& series : split_into_series(summaries)) {
    json["conclusions"].push_back(
        {{"series", series_name(series.front().item)}, {"text", conclusion(series)}});
  }
  return json_text(json);
}

std::string doctor_report(const Findings& findings, const RunFacts& facts, Format format) {
  Table table{{{"check"}, {"status"}, {"detail"}, {"remedy"}, {"backend"}}, {}};
  std::string text = title(facts) + "\n\n";
  for (const Finding& finding : findings) {
    table.rows.push_back({finding.check, name_of(finding.level), finding.detail, finding.remedy,
                          facts.backend_label()});
    const std::string label = fmt::format("{:<8} {:<16} ", name_of(finding.level), finding.check);
    text += wrapped(label, finding.detail);
    if (!finding.remedy.empty())
      text += wrapped(std::string(label.size(), ' ') + "-> ", finding.remedy);
  }
  if (format == Format::table) return text;
  if (format == Format::csv) return to_csv(table);
  if (format == Format::markdown) return markdown_text(title(facts)) + "\n\n" + to_markdown(table);
  Json json = json_heading(facts);
  json["checks"] = json_rows(table);
  return json_text(json);
}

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

}  // namespace overlap
