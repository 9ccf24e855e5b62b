#pragma once

#include <array>
#include <string_view>
#include <vector>

namespace overlap::inline compare {

/// A column of summary.csv that `compare` can gate on. Each has `_lo` and `_hi` beside it.
struct Metric {
  std::string_view name;
  bool is_time;
  bool higher_is_better = false;
};

inline constexpr std::array kMetrics = {
    Metric{"overlap_us", true},        Metric{"comm_us", true},
    Metric{"compute_slowdown", false}, Metric{"comm_slowdown", false},
    Metric{"speedup", false, true},    Metric{"compute_us", true},
    Metric{"serial_us", true}};

inline constexpr std::size_t kOverlapTime = 0;
inline constexpr std::size_t kCommTime = 1;
inline constexpr std::size_t kComputeTime = 5;
static_assert(kMetrics[kOverlapTime].name == "overlap_us" &&
              kMetrics[kCommTime].name == "comm_us" && kMetrics[kComputeTime].name == "compute_us");

/// What makes `compare` fail.
struct Gate {
  std::vector<std::size_t> metrics = {0, 1, 2};  // positions in kMetrics
  double threshold = 0.05;
  bool fail_inconclusive = false;
};

}  // namespace overlap::inline compare
