#include "bench/doctor/report.hpp"

#include "bench/results/heading.hpp"

namespace overlap {

Report doctor_report(const Findings& findings, const RunFacts& facts) {
  Report report;
  for (const Finding& finding : findings) {
    Row row;
    row.add("check", finding.check);
    row.add("status", name_of(finding.level));
    row.add("detail", finding.detail);
    row.add("remedy", finding.remedy);
    row.add("backend", facts.backend_label());
    report.rows.add(std::move(row));
  }
  report.title(title(facts));
  report.checklist(report.rows);
  report.fields = fields_of(facts);
  report.add_fields({{"checks", report.rows}});
  return report;
}

}  // namespace overlap
