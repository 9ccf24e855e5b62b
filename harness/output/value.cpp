#include "harness/output/value.hpp"

namespace overlap {
namespace {

template <typename Kind>
std::shared_ptr<const Value::Content> holding(Kind content) {
  return std::make_shared<const Value::Content>(std::in_place_type<Kind>, std::move(content));
}

}  // namespace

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
