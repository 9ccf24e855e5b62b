#include "harness/output/cell.hpp"

#include <fmt/format.h>

#include "harness/base/estimate_text.hpp"

namespace overlap {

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

}  // namespace overlap
