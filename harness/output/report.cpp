#include "harness/output/report.hpp"

#include <algorithm>
#include <stdexcept>

#include "harness/base/csv.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

template <typename Text>
std::string line_of(const Table& table, Text text_at) {
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < table.columns().size(); ++i) {
    if (table.columns()[i].for_programs) texts.push_back(text_at(i));
  }
  return texts.empty() ? "" : csv_line(texts);
}

}  // namespace

using Kind = Block::Kind;

void Report::title(std::string text) { blocks.push_back({Kind::title, std::move(text)}); }

void Report::heading(std::string text) { blocks.push_back({Kind::heading, std::move(text)}); }

void Report::item(std::string text) { blocks.push_back({Kind::item, std::move(text)}); }

void Report::items(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) item(text);
}

void Report::section(std::string text, const std::vector<std::string>& texts) {
  if (!texts.empty()) heading(std::move(text));
  items(texts);
}

void Report::named_item(std::string name, std::string text) {
  blocks.push_back({Kind::named_item, std::move(text), std::move(name)});
}

void Report::warning(std::string text) { blocks.push_back({Kind::warning, std::move(text)}); }

void Report::code(std::vector<std::string> lines) {
  blocks.push_back({.kind = Kind::code, .lines = std::move(lines)});
}

void Report::table(Table view, const std::string& legend) {
  std::string text = trim(view.legend() + " " + legend);
  blocks.push_back({.kind = Kind::table, .text = std::move(text), .table = std::move(view)});
}

void Report::matrix(Table view, std::string legend) {
  blocks.push_back({.kind = Kind::matrix, .text = std::move(legend), .table = std::move(view)});
}

void Report::fold(std::string command) { blocks.push_back({Kind::fold, std::move(command)}); }

void Report::checklist(Table checks) {
  blocks.push_back({.kind = Kind::checklist, .table = std::move(checks)});
}

void Report::add_fields(const Fields& more) {
  fields.insert(fields.end(), more.begin(), more.end());
}

void Report::append(const Report& other) {
  std::ranges::copy_if(other.blocks, std::back_inserter(blocks),
                       [](const Block& block) { return block.kind != Kind::fold; });
}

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

std::string to_csv_row(const Table& table, std::size_t row) {
  return line_of(table, [&](std::size_t i) { return table.rows()[row][i].for_programs(); });
}

std::string to_csv(const Table& table) {
  std::string text = line_of(table, [&](std::size_t i) { return table.columns()[i].name; });
  for (std::size_t row = 0; row < table.rows().size(); ++row) text += to_csv_row(table, row);
  return text;
}

}  // namespace overlap
