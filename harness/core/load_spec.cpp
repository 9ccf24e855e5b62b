#include "harness/core/load_spec.hpp"

#include <fmt/format.h>

#include "harness/core/units.hpp"

namespace overlap {

LoadSpec parse_load(std::string_view text) {
  constexpr int kMostSmsOrThreads = 1024;
  const std::vector<std::string> fields = split(text, ':');
  LoadSpec spec{.kind = parse_name<LoadKind>(fields[0])};
  if (fields.size() != (spec.kind == LoadKind::none ? 1U : 2U)) {
    throw InputError(fmt::format(
        "'{}' is not a load; write none, sm:COUNT, pcie:h2d|d2h|both or cpu:THREADS", text));
  }
  if (spec.kind == LoadKind::pcie) {
    spec.direction = parse_name<Direction>(fields[1]);
  } else if (spec.kind != LoadKind::none) {
    spec.count = static_cast<int>(parse_integer(fields[1], 1, kMostSmsOrThreads));
  }
  return spec;
}

std::string format_load(const LoadSpec& spec) {
  if (spec.kind == LoadKind::none) return "none";
  if (spec.kind == LoadKind::pcie) return "pcie:" + name_of(spec.direction);
  return fmt::format("{}:{}", name_of(spec.kind), spec.count);
}

std::string load_unit(LoadKind kind) {
  switch (kind) {
    case LoadKind::sm: return "SMs";
    case LoadKind::pcie: return "GB/s";
    case LoadKind::cpu: return "cores";
    case LoadKind::none: break;
  }
  return "";
}

}  // namespace overlap
