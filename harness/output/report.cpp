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

bool shows_an_interval(const Table& table) {
  return std::ranges::any_of(table.rows(), [](const std::vector<Cell>& row) {
    return std::ranges::any_of(row, [](const Cell& cell) {
      return cell.value().lo < cell.value().hi && cell.for_people().ends_with(')');
    });
  });
}

}  // namespace

using Kind = Block::Kind;

void Report::add(Block block) {
  block.part = part_;
  blocks.push_back(std::move(block));
}

void Report::verdict(std::string text, Tone tone) {
  add({.kind = Kind::verdict, .text = std::move(text), .tone = tone});
}

void Report::title(std::string text) { add({Kind::title, std::move(text)}); }

void Report::heading(std::string text) { add({Kind::heading, std::move(text)}); }

void Report::item(std::string text) { add({Kind::item, std::move(text)}); }

void Report::items(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) item(text);
}

void Report::section(std::string text, const std::vector<std::string>& texts) {
  if (!texts.empty()) heading(std::move(text));
  items(texts);
}

void Report::named_item(std::string name, std::string text) {
  add({Kind::named_item, std::move(text), std::move(name)});
}

void Report::warning(std::string text) { add({Kind::warning, std::move(text)}); }

void Report::code(std::vector<std::string> lines) {
  add({.kind = Kind::code, .lines = std::move(lines)});
}

void Report::table(Table view, const std::string& legend) {
  add({.kind = Kind::table, .text = legend, .table = std::move(view)});
}

void Report::matrix(Table view, std::string legend) {
  add({.kind = Kind::matrix, .text = std::move(legend), .table = std::move(view)});
}

void Report::checklist(Table checks) { add({.kind = Kind::checklist, .table = std::move(checks)}); }

void Report::add_fields(const Fields& more) {
  fields.insert(fields.end(), more.begin(), more.end());
}

void Report::append(const Report& other) {
  for (const Block& block : other.blocks_of({Part::summary, Part::details, Part::answer}))
    add(block);
}

std::vector<Block> Report::blocks_of(std::initializer_list<Part> parts) const {
  std::vector<Block> chosen;
  for (const Part part : parts)
    std::ranges::copy_if(blocks, std::back_inserter(chosen),
                         [&](const Block& block) { return block.part == part; });
  return chosen;
}

std::string Legends::under(const Block& table) {
  std::vector<std::string> sentences;
  for (const Column& column : table.table.columns()) {
    if (!column.meaning.empty()) sentences.push_back(column.name + ": " + column.meaning + ".");
  }
  if (shows_an_interval(table.table)) sentences.emplace_back("Brackets hold 95% intervals.");
  if (!table.text.empty()) sentences.push_back(table.text);
  std::erase_if(sentences, [&](const std::string& each) { return !said_.insert(each).second; });
  return join(sentences, " ");
}

std::string render(const Report& report, Format format, const Screen& screen) {
  switch (format) {
    case Format::table: return to_terminal(report, screen);
    case Format::markdown: return to_markdown(report);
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
  if (format != Format::table && !report.page.empty()) print_notice("wrote " + report.page);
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
