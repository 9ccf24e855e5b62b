#include "bench/run/report.hpp"

#include <nlohmann/json.hpp>

#include <fmt/format.h>

#include <set>

#include "bench/run/conclusion.hpp"
#include "bench/run/series_table.hpp"
#include "harness/model/axes.hpp"
#include "harness/output/page.hpp"
#include "harness/output/text_table.hpp"
#include "harness/results/heading.hpp"
#include "harness/results/summary_table.hpp"

namespace overlap::inline run {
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

}  // namespace overlap::inline run
