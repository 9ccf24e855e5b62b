#include "harness/base/estimate_text.hpp"

#include <fmt/format.h>

namespace overlap {
namespace {

std::string with_interval(const Estimate& value, int decimals, const std::string& unit) {
  std::string middle = format_number(value.median, decimals, unit);
  if (middle.empty() || !applies(value.lo) || !applies(value.hi)) return middle;
  return fmt::format("{} ({:.{}f}-{:.{}f})", middle, value.lo, decimals, value.hi, decimals);
}

}  // namespace

std::string format_ratio(const Estimate& ratio) { return with_interval(ratio, 2, ""); }

std::string format_times(const Estimate& ratio) { return with_interval(ratio, 2, "x"); }

std::string format_time(const Estimate& time) {
  const auto [unit_us, unit, decimals] = time_scale(time.median);
  return with_interval({time.median / unit_us, time.lo / unit_us, time.hi / unit_us}, decimals,
                       " " + std::string(unit));
}

}  // namespace overlap
