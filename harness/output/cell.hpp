#pragma once

#include <optional>
#include <string>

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

}  // namespace overlap
