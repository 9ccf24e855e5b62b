#pragma once

#include "harness/model/sample.hpp"

namespace overlap::inline measure {

/// What each message took on one rank, from when it could start there.
struct MessageTimes {
  std::vector<double> alone_us;
  std::vector<double> beside_us;
  std::vector<double> counted_us;  // those of `beside_us` that count for the slowdown; else kNone
};

/// A collective cannot end before the last rank has joined it, so the least of its times is what it
/// took, and the rest of any other is waiting. With 300 us on rank 0 and 100 us on rank 1, it took
/// 100 us and rank 0 waited 200. `all` is in rank order, and so is `round`, which gets the results.
void separate_waiting(const std::vector<MessageTimes>& all, Round& round);

}  // namespace overlap::inline measure
