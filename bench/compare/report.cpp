#include "bench/compare/report.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "bench/compare/across.hpp"
#include "bench/compare/summary.hpp"
#include "bench/results/reported_run.hpp"
#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

Cell value_cell(Figure metric, double value) {
  return Cell::number(value, 4).shown_as(is_time(metric) ? Cell::time(value).for_people()
                                                         : format_number(value, 2, "x"));
}

std::string percent_change(const MetricChange& change) {
  return signed_percent(change.now / change.base - 1);
}

std::string remark_on(const MetricChange& change) {
  std::vector<std::string> parts = {change.reason, change.caveat};
  std::erase(parts, "");
  return join(parts, "; ");
}

/// `change` is null for a case without metrics.
Row change_row(const CaseChange& each, const MetricChange* change, const RunFacts& facts) {
  const MetricChange blank{kOverlapTime, kNone, kNone, each.verdict, each.reason};
  const MetricChange& shown = change == nullptr ? blank : *change;
  Row row;
  row.add("case", Cell(each.name).shown_if(change == nullptr || change == each.metrics.data()));
  row.add("backend", facts.backend_label());
  row.add("metric", change == nullptr ? "" : std::string(row_of(shown.metric).name));
  row.add("base", value_cell(shown.metric, shown.base));
  row.add("new", value_cell(shown.metric, shown.now));
  row.add("change", Cell::number(shown.now / shown.base - 1, 4).shown_as(percent_change(shown)));
  row.add("verdict", name_of(shown.verdict));
  row.add("case_verdict", name_of(each.verdict));
  row.add("reason", remark_on(shown));
  const bool is_open =
      shown.verdict == ChangeVerdict::inconclusive || shown.verdict == ChangeVerdict::unjudged;
  row.add("at_most",
          Cell::number(shown.at_most, 4).shown_as(is_open ? signed_percent(shown.at_most) : ""));
  row.add("detectable", Cell::number(shown.detectable, 4));
  return row;
}

Table changes_table(const std::vector<CaseChange>& cases, const RunFacts& facts) {
  Table table;
  for (const CaseChange& each : cases) {
    if (each.metrics.empty()) table.add(change_row(each, nullptr, facts));
    for (const MetricChange& change : each.metrics) table.add(change_row(each, &change, facts));
  }
  return table;
}

/// The cases of most concern come first.
Table changes_view(std::vector<CaseChange> cases, const RunFacts& facts) {
  sort_by(cases, [](const CaseChange& each) { return -static_cast<int>(each.verdict); });
  return changes_table(cases, facts)
      .view({{"case", "case"},
             {"metric", "metric"},
             {"base", "base"},
             {"new", "new"},
             {"change", "change"},
             {"at most", "at_most", "the largest regression that is not ruled out"},
             {"verdict", "verdict",
              "slower and faster mean beyond both --fail-above and the noise; inconclusive means "
              "that noise could hide a small change, and unjudged a large one"},
             {"reason", "reason"}})
      .without_empty_columns();
}

Table difference_table(const std::vector<Difference>& differences, const char* subject) {
  Table table;
  for (const Difference& each : differences) {
    Row row;
    row.add(subject, each.what);
    row.add("base", each.base);
    row.add("new", each.now);
    table.add(std::move(row));
  }
  return table;
}

/// "2 inconclusive (the intervals are too wide)". The table has each case's own reason.
std::string tally(ChangeVerdict verdict, const std::vector<std::string>& reasons) {
  std::string text = fmt::format("{} {}", reasons.size(), name_of(verdict));
  if (verdict >= ChangeVerdict::slower || reasons.front().empty()) return text;
  const bool alike = std::ranges::count(reasons, reasons.front()) == std::ssize(reasons);
  return fmt::format("{} ({}{})", text, alike ? "" : "the first: ", reasons.front());
}

/// Each figure's least regression that would have failed.
std::vector<double> detectable_changes(const Comparison& comparison) {
  std::vector<double> changes;
  for (const CaseChange& each : comparison.cases) {
    for (const MetricChange& change : each.metrics) changes.push_back(change.detectable);
  }
  return changes;
}

std::string sensitivity_text(const std::vector<double>& detectable) {
  if (!applies(median(detectable))) return "The gate could not have seen a regression of any size.";
  const std::string least = fmt::format("{:.0f}%", 100 * percentile(detectable, 0));
  const std::string most = fmt::format("{:.0f}%", 100 * percentile(detectable, 1));
  return fmt::format(
      "The runs were steady enough to detect a regression of {} in every figure{}{}.", most,
      std::ranges::all_of(detectable, applies) ? "" : " that it could read",
      least == most ? "" : ", and of " + least + " in the steadiest");
}

/// Empty unless the gate cannot judge.
std::string what_to_do(const Comparison& comparison, const Criteria& criteria) {
  if (exit_code_of(comparison, criteria) != kExitBadInput) return "";
  const bool lacks_precision = std::ranges::any_of(comparison.cases, [](const CaseChange& each) {
    return each.verdict == ChangeVerdict::unjudged && !each.metrics.empty();
  });
  if (!lacks_precision) return "To get a verdict, finish or repeat the run that lacks these cases.";
  return applies(criteria.limit())
             ? "To get a verdict, measure while nothing else runs on the machine. Record the "
               "baseline with run CONFIG --launches auto, and gate with run CONFIG --baseline DIR. "
               "If that is how these were made, raise --rounds."
             : "To get a verdict, measure again, and give three or more baselines.";
}

TestSuite::Result test_result(ChangeVerdict verdict, const Criteria& criteria) {
  using enum TestSuite::Result;
  if (verdict == ChangeVerdict::unjudged) return error;
  if (fails(verdict, criteria)) return failure;
  return has_passed(verdict) ? passed : skipped;
}

TestSuite suite_of(const Comparison& comparison, const Criteria& criteria, const RunFacts& facts,
                   const std::string& heading) {
  TestSuite suite{
      heading, "overlap-bench." + facts.backend_label(), {{"measured on", title(facts)}}};
  for (const Difference& each : comparison.environment)
    suite.properties.emplace_back(each.what, each.base + " -> " + each.now);
  for (const Difference& each : comparison.best_sizes)
    suite.properties.emplace_back("best size of " + each.what, each.base + " -> " + each.now);
  for (const std::string& warning : comparison.warnings)
    suite.properties.emplace_back("warning", warning);
  for (const CaseChange& each : comparison.cases) {
    std::string message = name_of(each.verdict) + (each.reason.empty() ? "" : ": " + each.reason);
    for (const MetricChange& change : each.metrics) {
      message += fmt::format("; {} {} ({})", row_of(change.metric).name, percent_change(change),
                             name_of(change.verdict));
    }
    suite.tests.push_back({each.name, test_result(each.verdict, criteria), message});
  }
  return suite;
}

/// Says "Passed" only of what was decided, and why the rest was not.
std::string result_line(const Comparison& comparison, const Criteria& criteria) {
  std::map<ChangeVerdict, std::vector<std::string>, std::greater<>> reasons;
  for (const CaseChange& each : comparison.cases) reasons[each.verdict].push_back(each.reason);
  const int exit_code = exit_code_of(comparison, criteria);
  std::vector<std::string> decided;
  std::vector<std::string> open;
  for (const auto& [verdict, all] : reasons) {
    (has_passed(verdict) || exit_code != kExitDone ? decided : open).push_back(tally(verdict, all));
  }
  const auto line = [&](const char* result, const std::vector<std::string>& parts) {
    return fmt::format("{} at {:g}%: {}", result, 100 * criteria.threshold, join(parts, ", "));
  };
  if (exit_code != kExitDone)
    return line(exit_code == kExitRegression ? "FAILED" : "CANNOT JUDGE", decided);
  if (decided.empty()) {
    const bool has_figures = applies(median(detectable_changes(comparison)));
    return (has_figures && applies(criteria.limit())
                ? fmt::format("Passed at {:g}%. ", 100 * criteria.limit())
                : "") +
           line("Not decided", open);
  }
  return line("Passed", decided) + (open.empty() ? "" : ". Not decided: " + join(open, ", "));
}

/// A terminal has room for the first few.
std::vector<std::string> warnings_for(std::vector<std::string> warnings, bool is_brief) {
  constexpr std::size_t kMost = 3;
  const std::size_t all = warnings.size();
  if (!is_brief || all <= kMost) return warnings;
  warnings.resize(kMost - 1);
  warnings.push_back(
      fmt::format("there are {} more warnings, which --verbose shows", all - warnings.size()));
  return warnings;
}

/// "a, b", or of many baselines "a and 6 more".
std::string sides_text(const Sides& sides) {
  const std::vector<std::string> bases = split(sides.base, ',');
  return sides.now + " against " +
         (bases.size() > 3 ? fmt::format("{} and {} more", bases.front(), bases.size() - 1)
                           : sides.base);
}

void add_details(Report& report, const Comparison& comparison, const RunFacts& facts) {
  report.begin(Part::details);
  if (!comparison.environment.empty()) {
    report.heading("The environment changed");
    report.table(difference_table(comparison.environment, "what"));
  }
  report.heading("Every case");
  report.table(changes_view(comparison.cases, facts));
  if (!comparison.best_sizes.empty()) {
    report.heading("The best size moved");
    report.table(difference_table(comparison.best_sizes, "series"));
  }
}

std::string choice_in(const Comparison& comparison, const Criteria& criteria, const Sides& sides) {
  return criteria.across.empty() ? "" : choice_line(comparison, criteria, sides.base, sides.now);
}

/// The documented lines that scripts read at the end.
std::vector<std::string> last_lines(const Comparison& comparison, const Criteria& criteria,
                                    const Sides& sides) {
  std::vector<std::string> lines = {criteria.gates ? result_line(comparison, criteria) : "",
                                    choice_in(comparison, criteria, sides)};
  std::erase(lines, "");
  return lines;
}

Report comparison_report(const Comparison& comparison, const Criteria& criteria,
                         const RunFacts& facts, const Sides& sides, Format format, bool verbose) {
  const std::string choice = choice_in(comparison, criteria, sides);
  const std::vector<std::string> last = last_lines(comparison, criteria, sides);
  const std::vector<double> detectable = detectable_changes(comparison);
  std::vector<std::string> remarks = {criteria.gates ? sensitivity_text(detectable) : "",
                                      what_to_do(comparison, criteria)};
  std::erase(remarks, "");
  Report report;
  report.title(sides_text(sides) + ": " + title(facts));
  add_worst_cases(report, comparison, criteria);
  add_details(report, comparison, facts);
  if (format == Format::markdown) {
    for (const std::string& line : last) report.heading(line);
  }

  report.begin(Part::answer);
  if (format == Format::markdown) report.heading(last.front());  // it is read from its top
  if (criteria.gates)
    add_gate_answer(report, comparison, criteria);
  else
    report.item(environment_sentence(comparison.environment));
  report.items(remarks);
  for (const std::string& warning :
       warnings_for(comparison.warnings, format == Format::table && !verbose))
    report.warning(warning);

  report.rows = changes_table(comparison.cases, facts);
  report.suite = suite_of(comparison, criteria, facts, sides.now + " against " + sides.base);
  for (const std::string& remark : remarks) report.suite.properties.emplace_back("note", remark);
  report.asides = remarks;
  report.fields = fields_of(facts);
  report.add_fields({{"passed", exit_code_of(comparison, criteria) == kExitDone},
                     {"result", last.front()},
                     {"fail_above", criteria.threshold},
                     {"detectable", Cell::number(percentile(detectable, 1), 4)},
                     {"notes", remarks},
                     {"warnings", comparison.warnings},
                     {"environment", difference_table(comparison.environment, "what")},
                     {"best_sizes", difference_table(comparison.best_sizes, "series")},
                     {"cases", report.rows}});
  if (!choice.empty())
    report.add_fields(
        {{"choice", choice}, {"across", difference_table(comparison.across, "axis")}});
  return report;
}

}  // namespace

int print_comparison(const Comparison& comparison, const Criteria& criteria, const RunFacts& facts,
                     const Sides& sides, Format format, const Screen& screen,
                     const WritePage& write_page) {
  Report report = comparison_report(comparison, criteria, facts, sides, format, screen.verbose);
  if (write_page) {
    Report whole = comparison_report(comparison, criteria, facts, sides, Format::table, true);
    whole.items(last_lines(comparison, criteria, sides));
    report.page = write_page(whole);
  }
  print_report(report, format, screen);
  // Not as part of the report, which would wrap them.
  if (format == Format::table) {
    print_result("\n");
    for (const std::string& line : last_lines(comparison, criteria, sides))
      print_result(printable(line) + "\n");
  }
  const int exit_code = exit_code_of(comparison, criteria);
  // A CI job sends the report to a file, and its log must still say why the step failed.
  if (exit_code == kExitBadInput && isatty(STDOUT_FILENO) == 0)
    print_notice(result_line(comparison, criteria));
  return exit_code;
}

}  // namespace overlap
