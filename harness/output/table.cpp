#include "harness/output/table.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <stdexcept>

namespace overlap {
namespace {

template <typename Kind>
std::shared_ptr<const Value::Content> holding(Kind content) {
  return std::make_shared<const Value::Content>(std::in_place_type<Kind>, std::move(content));
}

}  // namespace

Cell Cell::length(double microseconds) {
  return microseconds == 0 ? time(0).shown_as("0") : time(microseconds);
}

Cell Cell::shown_as(std::string text) const {
  Cell cell = *this;
  cell.shown_ = std::move(text);
  return cell;
}

std::string Cell::for_programs() const {
  if (type_ == Type::text) return text_;
  if (type_ == Type::truth) return value_.median != 0 ? "true" : "false";
  if (decimals_ != kShortest) return format_number(value_.median, decimals_);
  return applies(value_.median) ? fmt::format("{:g}", value_.median) : "";
}

std::string Cell::for_people() const {
  if (shown_) return *shown_;
  const double value = value_.median;
  switch (type_) {
    case Type::bytes: return value < 0x1p64 ? format_bytes(static_cast<Bytes>(value)) : "";
    case Type::time: return applies(value) ? format_time(value) : "";
    case Type::ratio: return format_ratio(value_);
    case Type::share: return format_number(100 * value, 0, "%");
    case Type::percentage: return format_percentage(value);
    case Type::text:
    case Type::truth:
    case Type::number: break;
  }
  return for_programs();
}

void Row::add(std::string name, Cell cell) {
  columns_.push_back({std::move(name), cell.type() != Cell::Type::text});
  cells_.push_back(std::move(cell));
}

void Row::add_with_interval(const std::string& name, const Cell& cell) {
  add(name, cell);
  add(name + "_lo", Cell::number(cell.value().lo, cell.decimals()));
  add(name + "_hi", Cell::number(cell.value().hi, cell.decimals()));
}

void Row::add_for_people(std::string name, Cell cell) {
  add(std::move(name), std::move(cell));
  columns_.back().for_programs = false;
}

Table Table::with_columns_of(Row like) {
  Table table;
  table.columns_ = std::move(like.columns_);
  return table;
}

void Table::take_columns(const std::vector<Column>& columns) {
  if (rows_.empty()) {
    columns_ = columns;
  } else if (!std::ranges::equal(columns, columns_, {}, &Column::name, &Column::name)) {
    throw std::logic_error("the rows of a table differ in their columns");
  }
}

void Table::add(Row row) {
  take_columns(row.columns_);
  rows_.push_back(std::move(row.cells_));
}

void Table::add_sparse(const Row& row) {
  if (columns_.empty()) columns_ = row.columns_;
  std::vector<Cell>& cells = rows_.emplace_back();
  for (const Column& column : columns_) {
    const auto own = std::ranges::find(row.columns_, column.name, &Column::name);
    cells.push_back(own == row.columns_.end()
                        ? Cell("")
                        : row.cells_[static_cast<std::size_t>(own - row.columns_.begin())]);
  }
}

void Table::append(const Table& other) {
  if (other.rows_.empty() && !columns_.empty()) return;
  take_columns(other.columns_);
  rows_.insert(rows_.end(), other.rows_.begin(), other.rows_.end());
}

Table Table::view(const std::vector<Heading>& headings) const {
  Table shown;
  shown.rows_.resize(rows_.size());
  for (const auto& [text, name, meaning] : headings) {
    const auto column = std::ranges::find(columns_, name, &Column::name);
    if (column == columns_.end()) throw std::logic_error("a table lacks " + std::string(name));
    shown.columns_.push_back({std::string(text), column->numeric, true, std::string(meaning)});
    for (std::size_t row = 0; row < rows_.size(); ++row)
      shown.rows_[row].push_back(rows_[row][static_cast<std::size_t>(column - columns_.begin())]);
  }
  return shown;
}

Table Table::without_empty_columns() const {
  std::vector<Heading> kept;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (std::ranges::any_of(rows_, [&](const auto& row) { return !row[i].for_people().empty(); }))
      kept.push_back({columns_[i].name, columns_[i].name, columns_[i].meaning});
  }
  return view(kept);
}

Table Table::only_rows(const std::vector<std::size_t>& positions) const {
  Table some;
  some.columns_ = columns_;
  for (const std::size_t position : positions) some.rows_.push_back(rows_.at(position));
  return some;
}

Table Table::beside(const Table& right) const {
  Table both = *this;
  both.columns_.insert(both.columns_.end(), right.columns_.begin(), right.columns_.end());
  for (std::size_t row = 0; row < rows_.size(); ++row)
    std::ranges::copy(right.rows_.at(row), std::back_inserter(both.rows_[row]));
  return both;
}

Value::Value() : content_(holding(std::monostate())) {}
Value::Value(Cell cell) : content_(holding(std::move(cell))) {}
Value::Value(std::string text) : Value(Cell(std::move(text))) {}
Value::Value(const char* text) : Value(Cell(text)) {}
Value::Value(bool holds) : Value(Cell::truth(holds)) {}
Value::Value(double number) : content_(holding(number)) {}
Value::Value(const std::vector<std::string>& texts) : Value(List(texts.begin(), texts.end())) {}
Value::Value(Table table) : content_(holding(std::move(table))) {}
Value::Value(List list) : content_(holding(std::move(list))) {}
Value::Value(Fields fields) : content_(holding(std::move(fields))) {}

}  // namespace overlap
