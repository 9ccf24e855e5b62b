#include "harness/report/comparison_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/report/page.hpp"
#include "harness/report/text_table.hpp"

namespace overlap {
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
  const std::string backend = facts.simulated ? "simulated" : name_of(facts.backend);
  for (const CaseChange& each : comparison.cases) {
    const std::string verdict = name_of(each.outcome);
    if (each.metrics.empty())
      table.rows.push_back({each.name, backend, "", "", "", "", verdict, verdict, each.reason});
    for (const MetricChange& change : each.metrics) {
      table.rows.push_back({each.name, backend, std::string(kMetrics[change.metric].name),
                            for_programs(change.base), for_programs(change.now),
                            for_programs(change.now / change.base - 1), name_of(change.outcome),
                            verdict, change.caveat});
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
                            name_of(change.outcome), change.caveat});
    }
  }
  return without_empty_columns(table);
}

Table difference_table(const std::vector<Difference>& differences, const char* subject) {
  Table table{{{subject}, {"base"}, {"new"}}, {}};
  for (const Difference& each : differences) table.rows.push_back({each.what, each.base, each.now});
  return table;
}

std::string result_line(const Comparison& comparison, const Gate& gate) {
  std::map<Outcome, int, std::greater<>> counts;
  for (const CaseChange& each : comparison.cases) ++counts[each.outcome];
  std::vector<std::string> parts;
  for (const auto& [outcome, count] : counts)
    parts.push_back(fmt::format("{} {}", count, name_of(outcome)));
  return fmt::format("{} at {:g}%: {}", gate_failed(comparison, gate) ? "FAILED" : "Passed",
                     100 * gate.threshold, join(parts, ", "));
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
  page.heading(result_line(comparison, gate));
  if (format == Format::markdown) {  // a pull request does not show standard error
    for (const std::string& warning : comparison.warnings) page.item(warning);
  }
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
  int failures = 0;
  int skips = 0;
  for (const CaseChange& each : comparison.cases) {
    std::string message = name_of(each.outcome) + (each.reason.empty() ? "" : ": " + each.reason);
    for (const MetricChange& change : each.metrics) {
      message += fmt::format("; {} {} ({})", kMetrics[change.metric].name, percent_change(change),
                             name_of(change.outcome));
    }
    const bool failed = fails(each.outcome, gate);
    const bool skipped =
        !failed && each.outcome != Outcome::same && each.outcome != Outcome::faster;
    failures += failed ? 1 : 0;
    skips += skipped ? 1 : 0;
    body += fmt::format(R"(    <testcase classname="overlap-bench.{}" name="{}">)",
                        name_of(facts.backend), xml_text(each.name));
    if (failed || skipped)
      body +=
          fmt::format("<{} message=\"{}\"/>", failed ? "failure" : "skipped", xml_text(message));
    body += "</testcase>\n";
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" skipped=\"{}\">\n{}  "
      "</testsuite>\n</testsuites>\n",
      xml_text(heading), comparison.cases.size(), failures, skips, body);
}

}  // namespace

bool gate_failed(const Comparison& comparison, const Gate& gate) {
  return std::ranges::any_of(comparison.cases,
                             [&](const CaseChange& each) { return fails(each.outcome, gate); });
}

std::string comparison_report(const Comparison& comparison, const Gate& gate, const RunFacts& facts,
                              const std::string& heading, Format format) {
  if (format == Format::csv) return to_csv(data_table(comparison, facts));
  if (format == Format::junit) return as_junit(comparison, gate, facts, heading);
  if (format != Format::json) return as_page(comparison, gate, facts, heading, format);
  Json json = json_heading(facts);
  json["passed"] = !gate_failed(comparison, gate);
  json["fail_above"] = gate.threshold;
  json["warnings"] = comparison.warnings;
  json["environment"] = json_rows(difference_table(comparison.environment, "what"));
  json["best_sizes"] = json_rows(difference_table(comparison.best_sizes, "series"));
  json["cases"] = json_rows(data_table(comparison, facts));
  return json_text(json);
}

}  // namespace overlap
