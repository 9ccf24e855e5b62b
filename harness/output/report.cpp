#include "harness/output/report.hpp"
#include <algorithm>
#include "harness/base/text.hpp"

namespace overlap {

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

}  // namespace overlap
