#include "harness/output/render.hpp"

#include <stdexcept>

#include "harness/output/console.hpp"

namespace overlap {

std::string render(const Report& report, Format format, const Screen& screen) {
  switch (format) {
    case Format::table: return to_terminal(report.blocks, screen);
    case Format::markdown: return to_markdown(report.blocks);
    case Format::csv: return to_csv(report.rows);
    case Format::json: return to_json_text(report.fields);
    case Format::junit: return to_junit(report.suite);
  }
  throw std::logic_error("a format has no renderer");
}

void print_report(const Report& report, Format format, const Screen& screen) {
  for (const Block& block : report.blocks) {
    if (block.kind == Block::Kind::warning) print_notice("warning: " + block.text);
  }
  print_result(render(report, format, screen));
  if (format != Format::csv) return;
  for (const std::string& aside : report.asides) print_notice(aside);
}

}  // namespace overlap
