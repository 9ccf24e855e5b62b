#include "harness/core/units.hpp"

#include <fmt/format.h>

#include <charconv>
#include <map>

#include "harness/core/errors.hpp"
#include "harness/core/text.hpp"

namespace overlap {
namespace {

/// A positive number times its unit, or kNone where the text is anything else.
double scaled(std::string_view text, const std::map<std::string, double>& units) {
  const std::string typed = lower(trim(text));
  double number = 0;
  const auto [rest, error] = std::from_chars(typed.data(), typed.data() + typed.size(), number);
  const auto unit = units.find(trim(rest));
  if (error != std::errc() || unit == units.end() || number <= 0) return kNone;
  return number * unit->second;
}

}  // namespace

Bytes parse_bytes(std::string_view text) {
  static const std::map<std::string, double> kUnits = {
      {"", 1},      {"b", 1},      {"k", kKiB}, {"kb", kKiB}, {"kib", kKiB}, {"m", kMiB},
      {"mb", kMiB}, {"mib", kMiB}, {"g", kGiB}, {"gb", kGiB}, {"gib", kGiB}};
  const double bytes = scaled(text, kUnits);
  if (!applies(bytes)) {
    throw InputError(fmt::format("'{}' is not a size; write one like 4096, 64K or 25M", text));
  }
  if (bytes > kMostBytes) {
    throw InputError(fmt::format("'{}' is over the limit of {}", text, format_bytes(kMostBytes)));
  }
  if (bytes != std::floor(bytes)) {
    throw InputError(fmt::format("'{}' is not a whole number of bytes", text));
  }
  return static_cast<Bytes>(bytes);
}

std::string format_bytes(Bytes bytes) {
  for (const auto& [unit, suffix] : {std::pair(kGiB, 'G'), {kMiB, 'M'}, {kKiB, 'K'}}) {
    if (bytes >= unit && bytes % unit == 0) return fmt::format("{}{}", bytes / unit, suffix);
  }
  return std::to_string(bytes);
}

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  const std::string typed = trim(text);
  std::int64_t number = 0;
  const auto [rest, error] = std::from_chars(typed.data(), typed.data() + typed.size(), number);
  if (error != std::errc() || *rest != '\0' || number < least || number > most) {
    throw InputError(fmt::format("'{}' is not a whole number from {} to {}", text, least, most));
  }
  return number;
}

double parse_seconds(std::string_view text) {
  const double seconds =
      scaled(text, {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}});
  constexpr double kWeek = 7 * 24 * 3600;
  if (!applies(seconds) || seconds > kWeek) {
    throw InputError(
        fmt::format("'{}' is not a time of up to a week; write one like 500ms, 30s or 2m", text));
  }
  return seconds;
}

double parse_fraction(std::string_view text) {
  const double fraction = scaled(text, {{"", 1}, {"%", 0.01}});
  if (!applies(fraction) || fraction >= 1) {
    throw InputError(
        fmt::format("'{}' is not a share between 0 and 100%; write one like 2%", text));
  }
  return fraction;
}

std::string format_time(double microseconds) {
  double value = microseconds;
  std::string_view unit = "us";
  for (const std::string_view larger : {"ms", "s"}) {
    if (std::abs(value) < 999.5) break;
    value /= 1000;
    unit = larger;
  }
  const int decimals = (std::abs(value) < 99.95 ? 1 : 0) + (std::abs(value) < 9.995 ? 1 : 0);
  return fmt::format("{:.{}f} {}", value, decimals, unit);
}

}  // namespace overlap
