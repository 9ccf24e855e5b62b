#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "harness/base/statistics.hpp"

namespace overlap {

/// One value in a report. Its type decides how programs get it, and how people read it. A number
/// that does not apply is empty for both.
class Cell {
 public:
  enum class Type { text, truth, number, bytes, time, ratio, share, percentage };
  /// In place of a number of decimals.
  static constexpr int kShortest = -1;

  Cell(std::string text) : text_(std::move(text)) {}
  Cell(const char* text) : text_(text) {}

  static Cell truth(bool holds) { return {Type::truth, {holds ? 1.0 : 0.0}, 0}; }
  static Cell number(double value, int decimals) { return {Type::number, {value}, decimals}; }
  template <typename Number>
  static Cell count(Number value) {
    return number(static_cast<double>(value), 0);
  }
  template <typename Number>
  static Cell count(const std::optional<Number>& value) {
    return value ? count(*value) : count(kNone);
  }
  /// 4194304, and "4M".
  static Cell bytes(Bytes size) { return {Type::bytes, {static_cast<double>(size)}, 0}; }
  /// 3071.250, and "3.07 ms".
  static Cell time(const Estimate& microseconds) { return {Type::time, microseconds, 3}; }
  static Cell time(double microseconds) { return time(Estimate{microseconds}); }
  /// A time that is often exactly nothing, and then reads "0".
  static Cell length(double microseconds);
  /// 1.4213, and "1.42 (1.38-1.47)".
  static Cell ratio(const Estimate& value, int decimals = 4) {
    return {Type::ratio, value, decimals};
  }
  /// 0.4321, and "43%".
  static Cell share(const Estimate& value) { return {Type::share, value, 4}; }
  static Cell share(double value, int decimals) { return {Type::share, {value}, decimals}; }
  /// 43.21, and "43.2%".
  static Cell percentage(double value) { return {Type::percentage, {value}, 2}; }

  // The same value, which people read otherwise or not at all.
  Cell shown_as(std::string text) const;
  Cell shown_if(bool wanted) const { return wanted ? *this : shown_as(""); }

  Type type() const { return type_; }
  const Estimate& value() const { return value_; }
  int decimals() const { return decimals_; }
  std::string for_programs() const;
  std::string for_people() const;

 private:
  Cell(Type type, const Estimate& value, int decimals)
      : type_(type), decimals_(decimals), value_(value) {}

  Type type_ = Type::text;
  int decimals_ = 0;
  Estimate value_;
  std::string text_;
  std::optional<std::string> shown_;
};

struct Column {
  std::string name;
  bool numeric = false;
  bool for_programs = true;
  std::string meaning = {};  // for the legend
};

/// Names each column beside its value, so that the two cannot drift apart.
class Row {
 public:
  void add(std::string name, Cell cell);
  /// With the ends of its interval as NAME_lo and NAME_hi.
  void add_with_interval(const std::string& name, const Cell& cell);
  /// Only a view shows it.
  void add_for_people(std::string name, Cell cell);

 private:
  friend class Table;

  std::vector<Column> columns_;
  std::vector<Cell> cells_;
};

/// A column of a view: what people call it, the table's own name for it, and what the legend says
/// of it, unless it needs no explaining.
struct Heading {
  std::string_view text;
  std::string_view column;
  std::string_view meaning = {};
};

/// Built once. Programs get all of it, and people a view.
class Table {
 public:
  Table() = default;
  /// For a table that needs its header even without rows.
  static Table with_columns_of(Row like);

  void add(Row row);
  /// Its cells go under the columns of the same names, and the others stay empty.
  void add_sparse(const Row& row);
  void append(const Table& other);

  Table view(const std::vector<Heading>& headings) const;
  /// Without the columns in which people would read nothing.
  Table without_empty_columns() const;
  Table only_rows(const std::vector<std::size_t>& positions) const;
  /// With the columns of `right`, which has as many rows, after its own.
  Table beside(const Table& right) const;

  const std::vector<Column>& columns() const { return columns_; }
  const std::vector<std::vector<Cell>>& rows() const { return rows_; }

 private:
  void take_columns(const std::vector<Column>& columns);

  std::vector<Column> columns_;
  std::vector<std::vector<Cell>> rows_;
};

struct Field;
using Fields = std::vector<Field>;

/// What a program gets of a report: cells and tables, in lists and under names.
class Value {
 public:
  using List = std::vector<Value>;
  using Content = std::variant<std::monostate, double, Cell, Table, List, Fields>;

  Value();
  Value(Cell cell);
  Value(std::string text);
  Value(const char* text);
  Value(bool holds);
  /// With every digit.
  Value(double number);
  template <std::integral Number>
  Value(Number count) : Value(Cell::count(count)) {}
  Value(const std::vector<std::string>& texts);
  Value(Table table);
  Value(List list);
  Value(Fields fields);

  const Content& content() const { return *content_; }

 private:
  std::shared_ptr<const Content> content_;
};

struct Field {
  std::string name;
  Value value;
};

}  // namespace overlap
