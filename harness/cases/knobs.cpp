#include "harness/cases/knobs.hpp"

#include <fmt/format.h>

#include <cmath>
#include "harness/base/units.hpp"

namespace overlap {

double parse_short_time(std::string_view text) {
  constexpr double kMostMicroseconds = 10e6;
  const std::string typed = lower(trim(text));
  if (typed == "none" || typed == "0") return 0;
  const double microseconds = parse_quantity(text, {{"us", 1}, {"ms", 1e3}, {"s", 1e6}});
  if (!applies(microseconds) || std::signbit(microseconds) || microseconds > kMostMicroseconds) {
    throw InputError(
        fmt::format("'{}' is not a time of up to 10s with its unit, like 250us or 2ms", text));
  }
  return std::round(microseconds * 1000) / 1000;
}

std::string format_short_time(double microseconds) {
  if (microseconds == 0) return "none";
  return std::fmod(microseconds, 1000) == 0 ? fmt::format("{}ms", microseconds / 1000)
                                            : fmt::format("{}us", microseconds);
}

std::vector<std::string> on_or_off() { return {"on", "off"}; }

bool parse_switch(std::string_view text) {
  const std::string word = normal_spelling(text);
  if (word == "on" || word == "true") return true;
  if (word == "off" || word == "false") return false;
  throw InputError(unknown_word("value", text, on_or_off()));
}

Order parse_order(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string first = normal_spelling(text.substr(0, colon));
  if (first != "comm-first" && first != "compute-first") {
    throw InputError(unknown_word("order", text.substr(0, colon), {"comm-first", "compute-first"}));
  }
  return {first == "compute-first",
          colon == std::string_view::npos ? 0 : parse_short_time(text.substr(colon + 1))};
}

std::string format_order(const Order& order) {
  return (order.compute_first ? "compute-first" : "comm-first") +
         (order.offset_us > 0 ? ":" + format_short_time(order.offset_us) : "");
}

}  // namespace overlap
