#pragma once

#include <algorithm>
#include <vector>

namespace overlap {

/// The times that any of the intervals holds, as intervals that are in order and apart.
template <typename Interval, typename Time>
std::vector<Interval> union_of(std::vector<Interval> intervals, Time Interval::* begin,
                               Time Interval::* end) {
  std::ranges::sort(intervals, {}, begin);
  std::vector<Interval> merged;
  for (const Interval& each : intervals) {
    if (merged.empty() || each.*begin > merged.back().*end) merged.push_back(each);
    merged.back().*end = std::max(merged.back().*end, each.*end);
  }
  return merged;
}

}  // namespace overlap
