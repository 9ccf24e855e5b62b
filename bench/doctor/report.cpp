#include "bench/doctor/report.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "harness/output/page.hpp"
#include "harness/output/text_table.hpp"
#include "harness/results/heading.hpp"

namespace overlap::inline doctor {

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

}  // namespace overlap::inline doctor
