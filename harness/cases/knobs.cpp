#include "harness/cases/knobs.hpp"

#include <fmt/format.h>
#include <cmath>

#include "harness/base/units.hpp"

namespace overlap {
namespace {

int parse_load_count(const std::string& text) {
  constexpr int kMostSmsOrThreads = 1024;
  return static_cast<int>(parse_integer(text, 1, kMostSmsOrThreads));
}

double parse_memory_rate(const std::string& text) {
  if (lower(text) == "max") return 0;
  const double rate = parse_number(text);
  if (!applies(rate) || rate < 0.001 || rate > 1e6) {
    throw InputError(
        fmt::format("'{}' is not a rate; write a number of GB/s, like memory:300", text));
  }
  return rate;
}

bool names_other_cores(const std::string& text) {
  if (lower(text) != "own" && lower(text) != "other")
    throw InputError(unknown_word("cores", text, {"own", "other"}));
  return lower(text) == "other";
}

}  // namespace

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

LoadSpec parse_load(std::string_view text) {
  const std::vector<std::string> fields = split(text, ':');
  const std::size_t given = fields.size() - 1;
  const auto kind = parse_name<LoadKind>(fields[0]);
  if (kind == LoadKind::none && given == 0) return {};
  if (kind == LoadKind::sm && given == 1) return {kind, parse_load_count(fields[1])};
  if (kind == LoadKind::pcie && given == 1) return {kind, 0, parse_name<Direction>(fields[1])};
  if (kind == LoadKind::memory && given <= 2) {
    return {.kind = kind,
            .count = given == 2 ? parse_load_count(fields[2]) : kUsualCollectiveSms,
            .gb_per_s = given >= 1 ? parse_memory_rate(fields[1]) : 0};
  }
  if (kind == LoadKind::cpu && (given == 1 || given == 2)) {
    return {.kind = kind,
            .count = parse_load_count(fields[1]),
            .other_cores = given == 2 && names_other_cores(fields[2])};
  }
  throw InputError(fmt::format("'{}' is not a load; write {}", text, kLoadForms));
}

std::string format_load(const LoadSpec& spec) {
  if (spec.kind == LoadKind::none) return "none";
  if (spec.kind == LoadKind::pcie) return "pcie:" + name_of(spec.direction);
  if (spec.kind != LoadKind::memory) {
    return fmt::format("{}:{}{}", name_of(spec.kind), spec.count, spec.other_cores ? ":other" : "");
  }
  const std::string rate = spec.gb_per_s > 0 ? fmt::format("{}", spec.gb_per_s) : "max";
  if (spec.count != kUsualCollectiveSms) return fmt::format("memory:{}:{}", rate, spec.count);
  return spec.gb_per_s > 0 ? "memory:" + rate : "memory";
}

std::string load_unit(LoadKind kind) {
  switch (kind) {
    case LoadKind::sm: return "SMs";
    case LoadKind::memory:
    case LoadKind::pcie: return "GB/s";
    case LoadKind::cpu: return "cores";
    case LoadKind::none: break;
  }
  return "";
}

}  // namespace overlap
