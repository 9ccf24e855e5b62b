#pragma once

#include <string>
#include <string_view>

#include "harness/base/names.hpp"

namespace overlap {

enum class LoadKind { none, sm, memory, pcie, cpu };
enum class Direction { h2d, d2h, both };

inline Names<LoadKind> spellings_of(LoadKind /*tag*/) {
  using enum LoadKind;
  return {"load", {{"none", none}, {"sm", sm}, {"memory", memory}, {"pcie", pcie}, {"cpu", cpu}}};
}

inline Names<Direction> spellings_of(Direction /*tag*/) {
  using enum Direction;
  return {"PCIe direction", {{"h2d", h2d}, {"d2h", d2h}, {"both", both}}};
}

/// What a large collective holds on a box with NVLink.
inline constexpr int kUsualCollectiveSms = 16;

inline constexpr const char* kLoadForms =
    "none, sm:COUNT, memory[:GB_PER_S|max[:SMS]], pcie:h2d|d2h|both or cpu:THREADS[:own|other]";

struct LoadSpec {
  LoadKind kind = LoadKind::none;
  int count = 0;  // SMs or threads
  Direction direction = Direction::both;
  double gb_per_s = 0;  // of memory, reads and writes together; 0 is as fast as it goes
  bool other_cores = false;

  bool operator==(const LoadSpec&) const = default;
};

LoadSpec parse_load(std::string_view text);
std::string format_load(const LoadSpec& spec);

/// What the load achieved is counted in.
std::string load_unit(LoadKind kind);

}  // namespace overlap
