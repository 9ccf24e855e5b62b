#include "bench/run/report.hpp"

#include <fmt/format.h>

#include "bench/run/conclusion.hpp"
#include "bench/run/series_table.hpp"
#include "harness/model/axes.hpp"
#include "harness/results/heading.hpp"
#include "harness/results/summary_table.hpp"

namespace overlap::inline run {

Report sweep_report(const ReportedRun& run, const std::vector<std::string>& notes) {
  const RunFacts facts = facts_of(run.manifest);
  const auto all_series = split_into_series(run.summaries);
  Report report = report_on(facts, notes);
  for (const auto& series : all_series) add_series(report, series, facts);
  report.section("Flags", advice_on_flags(run.summaries, facts.backend));

  report.heading(fmt::format("Conclusions ({})", facts.backend_label()));
  Value::List conclusions;
  for (const auto& series : all_series) {
    const std::string text = conclusion(series);
    report.named_item(series_heading(series), text.empty() ? "Not measured." : text);
    conclusions.emplace_back(Fields{{"series", series_name(series.front().item)}, {"text", text}});
  }
  report.rows = summary_table(run.summaries, facts);
  report.add_fields({{"cases", report.rows}, {"conclusions", conclusions}});
  return report;
}

}  // namespace overlap::inline run
