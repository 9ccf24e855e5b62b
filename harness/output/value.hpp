#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "harness/output/table.hpp"

namespace overlap {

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
