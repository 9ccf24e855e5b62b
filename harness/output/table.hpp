#pragma once

#include <string>
#include <vector>

#include "harness/output/cell.hpp"

namespace overlap {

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
  /// "name: meaning." for each column that has one.
  std::string legend() const;

  const std::vector<Column>& columns() const { return columns_; }
  const std::vector<std::vector<Cell>>& rows() const { return rows_; }

 private:
  void take_columns(const std::vector<Column>& columns);

  std::vector<Column> columns_;
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace overlap
