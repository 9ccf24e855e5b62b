#pragma once

#include <optional>

#include "harness/model/summary.hpp"

namespace overlap::inline run {

/// The sizes of one series, ranked by overlapped time.
struct Ranking {
  const Summary* best = nullptr;
  std::vector<Bytes> as_good;  // sizes that paired rounds do not show to be slower than the best
  int sizes = 0;
  double ideal_speedup = kNone;     // the largest over the sizes
  double ideal_speedup_hi = kNone;  // and the highest end of their intervals
};

/// Nothing if no case was measured. The result points into `series`.
std::optional<Ranking> rank_sizes(const std::vector<Summary>& series);

}  // namespace overlap::inline run
