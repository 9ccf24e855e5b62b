#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/base/json.hpp"
#include "harness/output/report.hpp"

namespace overlap {

// JSON, alone and inside the page.

namespace {

// NOLINTBEGIN(misc-no-recursion): values nest as deeply as a report's code does
struct ToJson {
  Json operator()(const Value& value) const { return std::visit(*this, value.content()); }
  Json operator()(std::monostate /*nothing*/) const { return nullptr; }
  Json operator()(double number) const { return number; }

  /// A number is rounded as it is in CSV, so that the two agree.
  Json operator()(const Cell& cell) const {
    const double value = cell.value().median;
    if (cell.type() == Cell::Type::text) return cell.for_programs();
    if (cell.type() == Cell::Type::truth) return value != 0;
    if (!applies(value)) return nullptr;
    const double rounded = std::strtod(cell.for_programs().c_str(), nullptr);
    const bool whole = cell.decimals() <= 0 && rounded == std::floor(rounded);
    return whole && std::abs(rounded) < 0x1p63 ? Json(static_cast<std::int64_t>(rounded))
                                               : Json(rounded);
  }

  Json operator()(const Table& table) const {
    Json rows = Json::array();
    for (const auto& cells : table.rows()) {
      Json& row = rows.emplace_back();
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (table.columns()[i].for_programs) row[table.columns()[i].name] = (*this)(cells[i]);
      }
    }
    return rows;
  }

  Json operator()(const Value::List& list) const {
    Json array = Json::array();
    for (const Value& value : list) array.push_back((*this)(value));
    return array;
  }

  Json operator()(const Fields& fields) const {
    Json object = Json::object();
    for (const Field& field : fields) object[field.name] = (*this)(field.value);
    return object;
  }
};
// NOLINTEND(misc-no-recursion)

const char* kind_on_page(Block::Kind kind) {
  using enum Block::Kind;
  switch (kind) {
    case title: return "title";
    case heading: return "heading";
    case verdict: return "verdict";
    case item:
    case named_item: return "item";
    case warning: return "warning";
    case code: return "code";
    case table:
    case checklist: return "table";
    case matrix: return "matrix";
  }
  return "";
}

const char* tone_on_page(Tone tone) {
  switch (tone) {
    case Tone::fine: return "fine";
    case Tone::act: return "act";
    case Tone::failed: return "failed";
    case Tone::unsure: return "unsure";
  }
  return "";
}

Fields block_fields(const Block& block, Legends& legends) {
  Value::List columns;
  for (const Column& column : block.table.columns())
    columns.emplace_back(Fields{{"name", column.name}, {"numeric", column.numeric}});
  Value::List rows;
  for (const auto& row : block.table.rows()) {
    Value::List cells;
    for (const Cell& cell : row)
      cells.emplace_back(Value::List{cell.for_people(), cell.value().median});
    rows.emplace_back(cells);
  }
  return {{"kind", kind_on_page(block.kind)},
          {"tone", tone_on_page(block.tone)},
          {"name", block.name},
          {"text", columns.empty() ? block.text : legends.under(block)},
          {"lines", block.lines},
          {"columns", columns},
          {"rows", rows}};
}

}  // namespace

std::string to_json_text(const Value& value) { return json_text(ToJson()(value)); }

Value page_blocks(const Report& report) {
  Fields parts;
  Legends legends;
  for (const auto& [name, part] : {std::pair("answer", Part::answer),
                                   {"summary", Part::summary},
                                   {"details", Part::details}}) {
    Value::List blocks;
    for (const Block& block : report.blocks_of({part}))
      blocks.emplace_back(block_fields(block, legends));
    parts.push_back({name, blocks});
  }
  return parts;
}

std::string to_script_json(const Value& data) {
  std::string text;
  // The data sits in a script element, which a "</script>" in someone's text would end.
  for (const char letter : in_reading_order(json_line(ToJson()(data))))
    text += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  return text;
}

}  // namespace overlap
