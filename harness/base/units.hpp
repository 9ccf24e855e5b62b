#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>

namespace overlap {

using Bytes = std::uint64_t;
inline constexpr Bytes kKiB = 1024;
inline constexpr Bytes kMiB = 1024 * kKiB;
inline constexpr Bytes kGiB = 1024 * kMiB;
inline constexpr Bytes kMostBytes = 64 * kGiB;

inline Bytes divide_up(Bytes count, Bytes by) { return count / by + (count % by == 0 ? 0 : 1); }
inline Bytes round_up(Bytes count, Bytes step) { return divide_up(count, step) * step; }

/// A figure that does not apply. It carries through ratios, and is written as an empty cell.
inline constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
inline bool applies(double figure) { return std::isfinite(figure); }

/// A number, which is kNone where the text starts with none, and the unit after it.
struct Quantity {
  double number;
  std::string unit;
};
Quantity parse_quantity(std::string_view text);

/// The number times its unit, in either case, or kNone where the text is anything else.
double parse_quantity(std::string_view text, const std::map<std::string, double>& units);

inline double parse_number(std::string_view text) { return parse_quantity(text, {{"", 1}}); }

/// "4096", "64K", "1.5M", "25 MiB", "25MB". Every suffix is a power of 1024.
Bytes parse_bytes(std::string_view text);
/// Exact, so that parse_bytes gives the same value back.
std::string format_bytes(Bytes bytes);
/// For people: "41.5 MiB" or "7.25 GiB". Empty for a size that does not apply.
std::string format_memory(double bytes);

/// "64", also as "64.0" or "6.4E+01".
std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most);
/// Throws InputError for a list such as "1,5M" or "4,096", whose comma may belong to a number.
void refuse_comma_in_number(std::string_view list, bool of_bytes);
/// "90", "90s", "2m", "500ms".
double parse_seconds(std::string_view text);
/// "2%" or "0.02".
double parse_fraction(std::string_view text);

/// The unit and decimals that give a time three significant digits.
struct TimeScale {
  double unit_us;
  std::string_view unit;
  int decimals = 0;
};
TimeScale time_scale(double microseconds);
/// "41.2 us", "3.07 ms".
std::string format_time(double microseconds);

/// Empty for a figure that does not apply.
std::string format_number(double value, int decimals, std::string_view unit = "");
inline std::string format_percentage(double value) { return format_number(value, 1, "%"); }

template <typename Number>
double percent(Number part, Number whole) {
  return whole > 0 ? 100 * static_cast<double>(part) / static_cast<double>(whole) : kNone;
}

/// Rates are bytes a microsecond. This is 1 Gbit/s.
inline constexpr double kGigabit = 125;

/// "25gbit", "25 Gbit/s", "25Gbps" or "12.5GB/s", in decimal units as networks are sold. Throws
/// InputError, also where it is unclear whether bits or bytes are meant.
double parse_rate(std::string_view text);
std::string format_rate(double rate);

}  // namespace overlap
