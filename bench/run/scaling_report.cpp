#include "bench/run/scaling_report.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "bench/advice/case_tables.hpp"
#include "bench/advice/decision.hpp"
#include "bench/run/report.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

/// One topic on one number of ranks.
struct Scale {
  Topic topic;
  int ranks;

  const Summary& chosen() const { return topic.contest.chosen(); }
};

Row scale_row(const Scale& scale, const Scale& fewest, const RunFacts& facts) {
  const Summary& chosen = scale.chosen();
  const auto time_of = [](const Scale& each) { return each.chosen()[&Figures::overlap_us].median; };
  const bool same_work =
      chosen.calls == fewest.chosen().calls && chosen.repeats == fewest.chosen().repeats;
  const double busbw = chosen.busbw_gb_per_s(chosen[&Figures::comm_us].median, scale.ranks);
  const Estimate slowdown = chosen[&Figures::compute_slowdown];
  const Estimate gain = decide(scale.topic.contest).gain_over_serial;
  Row row;
  row.add("case", case_name(chosen.item));
  row.add("backend", facts.backend_label());
  row.add("ranks", Cell::count(scale.ranks));
  row.add("setting", factors_text(varied_factors(scale.topic.cases), chosen.item));
  row.add("overlap_us", Cell::time(time_of(scale)));
  row.add("scaling_efficiency",
          Cell::share(same_work ? time_of(fewest) / time_of(scale) : kNone, 4));
  row.add("busbw_gb_per_s",
          Cell::number(busbw, 6).shown_as(format_number(busbw, busbw < 1 ? 3 : 1, " GB/s")));
  row.add("compute_slowdown", Cell::ratio(slowdown).shown_as(format_number(slowdown.median, 2)));
  row.add("gain_over_serial", Cell::ratio(gain).shown_as(format_number(gain.median, 2)));
  row.add("flags", chosen.has(Flag::oversubscribed) ? name_of(Flag::oversubscribed)
                   : chosen.is_host_limited()       ? name_of(Flag::launch_bound)
                                                    : "");
  return row;
}

Table add_scaling_tables(Report& report, const std::vector<ReportedRun>& runs) {
  std::vector<Scale> scales;
  for (const ReportedRun& run : runs) {
    for (Topic& topic : topics_in(run.summaries))
      scales.push_back({std::move(topic), facts_of(run.manifest).ranks});
  }
  Table all;
  for (const std::vector<Scale>& line :
       group_by(scales, [](const Scale& each) { return work_heading(each.topic.cases); })) {
    Table table;
    for (const Scale& each : line)
      table.add(scale_row(each, line.front(), facts_of(runs.front().manifest)));
    report.heading(work_heading(line.front().topic.cases));
    report.table(
        table
            .view(
                {{"ranks", "ranks"},
                 {"best at", "setting"},
                 {"overlapped", "overlap_us"},
                 {"scaling", "scaling_efficiency", "the first row's time over this one's"},
                 {"busbw", "busbw_gb_per_s"},
                 {"compute slowdown", "compute_slowdown"},
                 {"gain from overlap", "gain_over_serial", "how many times as fast as no overlap"},
                 {"flags", "flags"}})
            .without_empty_columns());
    all.append(table);
  }
  return all;
}

}  // namespace

Report scaling_report(const std::string& folder, std::vector<ReportedRun> runs,
                      std::vector<std::string> notes) {
  sort_by(runs, [](const ReportedRun& run) { return run.manifest.machine.size(); });
  const auto is_whole = [](const ReportedRun& run) {
    return !is_unfinished(run.manifest, count_finished(run.summaries));
  };
  if (runs.size() < rank_counts_in(folder).size() || !std::ranges::all_of(runs, is_whole))
    notes.emplace_back("The run is unfinished.");
  const RunFacts facts = facts_of(runs.back().manifest);
  Report report;
  std::vector<std::string> counts;
  for (const ReportedRun& run : runs) counts.push_back(std::to_string(run.manifest.machine.size()));
  report.heading(title(facts, all_of_text(counts) + " ranks"));
  report.items(notes);
  const Table scaling = add_scaling_tables(report, runs);
  begin_details(report, folder);

  Value::List parts;
  for (const ReportedRun& run : runs) {
    Report part = sweep_report(run, run.notes());
    report.append(part);
    report.rows.append(part.rows);
    std::erase_if(part.fields, [](const Field& field) { return field.name == "cases"; });
    parts.emplace_back(part.fields);
  }
  Conclusion answer = sweep_conclusion(runs.back());
  answer.verdict = fmt::format("With {}: {}", counted(runs.back().manifest.machine.size(), "rank"),
                               answer.verdict);
  answer.reasons.emplace_back("The details have each number of ranks, with its lines to paste.");
  add_answer(report, answer, {}, facts);
  report.fields = fields_of(facts);
  report.add_fields(
      {{"notes", notes}, {"cases", report.rows}, {"scaling", scaling}, {"runs", parts}});
  return report;
}

}  // namespace overlap
