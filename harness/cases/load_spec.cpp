#include "harness/cases/load_spec.hpp"

#include <fmt/format.h>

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
