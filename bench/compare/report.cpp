#include "bench/compare/report.hpp"

#include <nlohmann/json.hpp>

#include <fmt/format.h>

#include <algorithm>

#include "harness/output/page.hpp"
#include "harness/output/text_table.hpp"
#include "harness/results/heading.hpp"

namespace overlap::inline compare {
namespace {

std::string for_people(std::size_t metric, double value) {
  if (!applies(value)) return "";
  return kMetrics[metric].is_time ? format_time(value) : fmt::format("{:.2f}x", value);
}

std::string for_programs(double value) {
  return applies(value) ? fmt::format("{:.4f}", value) : "";
}

std::string percent_change(const MetricChange& change) {
  const double share = change.now / change.base - 1;
  return applies(share) ? fmt::format("{:+.1f}%", 100 * share) : "";
}

std::string remark_on(const MetricChange& change) {
  std::vector<std::string> parts = {change.reason, change.caveat};
  std::erase(parts, "");
  return join(parts, "; ");
}

/// A row for each case and metric, or one for a case that has none.
Table data_table(const Comparison& comparison, const RunFacts& facts) {
  Table table{{{"case"},
               {"backend"},
               {"metric"},
               {"base", true},
               {"new", true},
               {"change", true},
               {"verdict"},
               {"case_verdict"},
               {"reason"}},
              {}};
  const std::string backend = facts.backend_label();
  for (const CaseChange& each : comparison.cases) {
    const std::string verdict = name_of(each.outcome);
    if (each.metrics.empty())
      table.rows.push_back({each.name, backend, "", "", "", "", verdict, verdict, each.reason});
    for (const MetricChange& change : each.metrics) {
      table.rows.push_back({each.name, backend, std::string(kMetrics[change.metric].name),
                            for_programs(change.base), for_programs(change.now),
                            for_programs(change.now / change.base - 1), name_of(change.outcome),
                            verdict, remark_on(change)});
    }
  }
  return table;
}

/// The cases of most concern come first.
Table reading_table(const std::vector<CaseChange>& cases) {
  std::multimap<Outcome, const CaseChange*, std::greater<>> ordered;
  for (const CaseChange& each : cases) ordered.emplace(each.outcome, &each);
  Table table{{{"case"},
               {"metric"},
               {"base", true},
               {"new", true},
               {"change", true},
               {"verdict"},
               {"reason"}},
              {}};
  for (const auto& [outcome, each] : ordered) {
    if (each->metrics.empty())
      table.rows.push_back({each->name, "", "", "", "", name_of(outcome), each->reason});
    for (const MetricChange& change : each->metrics) {
      table.rows.push_back({&change == each->metrics.data() ? each->name : "",
                            std::string(kMetrics[change.metric].name),
                            for_people(change.metric, change.base),
                            for_people(change.metric, change.now), percent_change(change),
                            name_of(change.outcome), remark_on(change)});
    }
  }
  return without_empty_columns(table);
}

Table difference_table(const std::vector<Difference>& differences, const char* subject) {
  Table table{{{subject}, {"base"}, {"new"}}, {}};
  for (const Difference& each : differences) table.rows.push_back({each.what, each.base, each.now});
  return table;
}

/// "2 inconclusive (the intervals are too wide)". The table has each case's own reason.
std::string tally(Outcome outcome, const std::vector<std::string>& reasons) {
  std::string text = fmt::format("{} {}", reasons.size(), name_of(outcome));
  if (outcome >= Outcome::slower || reasons.front().empty()) return text;
  const bool alike = std::ranges::count(reasons, reasons.front()) == std::ssize(reasons);
  return fmt::format("{} ({}{})", text, alike ? "" : "the first: ", reasons.front());
}

std::string as_page(const Comparison& comparison, const Gate& gate, const RunFacts& facts,
                    const std::string& heading, Format format) {
  Page page(format);
  page.heading(heading);
  page.item(title(facts));
  page.heading(comparison.environment.empty() ? "The environment is the same"
                                              : "The environment changed");
  if (!comparison.environment.empty()) page.table(difference_table(comparison.environment, "what"));
  page.heading("Cases");
  page.table(reading_table(comparison.cases));
  if (!comparison.best_sizes.empty()) page.heading("The best size moved");
  if (!comparison.best_sizes.empty()) page.table(difference_table(comparison.best_sizes, "series"));
  if (format == Format::markdown) {  // a pull request does not show standard error
    for (const std::string& warning : comparison.warnings) page.item(warning);
  }
  page.heading(result_line(comparison, gate));
  return page.text();
}

/// For an attribute's value. XML cannot hold control characters, or bytes that are not UTF-8.
std::string xml_text(const std::string& text) {
  std::string escaped;
  for (const char letter : Json::parse(json_text(text)).get<std::string>()) {
    const bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    escaped += special ? fmt::format("&#{};", int{letter})
                       : std::string(1, letter >= 0 && letter < ' ' ? ' ' : letter);
  }
  return escaped;
}

/// Empty for a case that passed.
std::string junit_element(Outcome outcome, const Gate& gate) {
  if (outcome == Outcome::unjudged) return "error";
  if (fails(outcome, gate)) return "failure";
  return outcome == Outcome::same || outcome == Outcome::faster ? "" : "skipped";
}

std::string as_junit(const Comparison& comparison, const Gate& gate, const RunFacts& facts,
                     const std::string& heading) {
  std::string body = "    <properties>\n";
  const auto add_property = [&](const std::string& name, const std::string& value) {
    body += fmt::format("      <property name=\"{}\" value=\"{}\"/>\n", xml_text(name),
                        xml_text(value));
  };
  add_property("measured on", title(facts));
  for (const Difference& each : comparison.environment)
    add_property(each.what, each.base + " -> " + each.now);
  for (const Difference& each : comparison.best_sizes)
    add_property("best size of " + each.what, each.base + " -> " + each.now);
  for (const std::string& warning : comparison.warnings) add_property("warning", warning);
  body += "    </properties>\n";
  std::map<std::string, int> counts;
  for (const CaseChange& each : comparison.cases) {
    std::string message = name_of(each.outcome) + (each.reason.empty() ? "" : ": " + each.reason);
    for (const MetricChange& change : each.metrics) {
      message += fmt::format("; {} {} ({})", kMetrics[change.metric].name, percent_change(change),
                             name_of(change.outcome));
    }
    const std::string element = junit_element(each.outcome, gate);
    ++counts[element];
    body += fmt::format(R"(    <testcase classname="overlap-bench.{}" name="{}">)",
                        facts.backend_label(), xml_text(each.name));
    if (!element.empty()) body += fmt::format("<{} message=\"{}\"/>", element, xml_text(message));
    body += "</testcase>\n";
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n{}  "
      "</testsuite>\n</testsuites>\n",
      xml_text(heading), comparison.cases.size(), counts["failure"], counts["error"],
      counts["skipped"], body);
}

}  // namespace

std::string result_line(const Comparison& comparison, const Gate& gate) {
  std::map<Outcome, std::vector<std::string>, std::greater<>> reasons;
  for (const CaseChange& each : comparison.cases) reasons[each.outcome].push_back(each.reason);
  const int exit_code = exit_code_of(comparison, gate);
  std::vector<std::string> decided;
  std::vector<std::string> open;
  for (const auto& [outcome, all] : reasons) {
    const bool passed = outcome == Outcome::same || outcome == Outcome::faster;
    (passed || exit_code != kExitDone ? decided : open).push_back(tally(outcome, all));
  }
  const auto line = [&](const char* result, const std::vector<std::string>& parts) {
    return fmt::format("{} at {:g}%: {}", result, 100 * gate.threshold, join(parts, ", "));
  };
  if (exit_code != kExitDone)
    return line(exit_code == kExitRegression ? "FAILED" : "CANNOT JUDGE", decided);
  if (decided.empty()) return line("Not decided", open);
  return line("Passed", decided) + (open.empty() ? "" : ". Not decided: " + join(open, ", "));
}

std::string comparison_report(const Comparison& comparison, const Gate& gate, const RunFacts& facts,
                              const std::string& heading, Format format) {
  if (format == Format::csv) return to_csv(data_table(comparison, facts));
  if (format == Format::junit) return as_junit(comparison, gate, facts, heading);
  if (format != Format::json) return as_page(comparison, gate, facts, heading, format);
  Json json = json_heading(facts);
  json["passed"] = exit_code_of(comparison, gate) == kExitDone;
  json["result"] = result_line(comparison, gate);
  json["fail_above"] = gate.threshold;
  json["warnings"] = comparison.warnings;
  json["environment"] = json_rows(difference_table(comparison.environment, "what"));
  json["best_sizes"] = json_rows(difference_table(comparison.best_sizes, "series"));
  json["cases"] = json_rows(data_table(comparison, facts));
  return json_text(json);
}

}  // namespace overlap::inline compare
