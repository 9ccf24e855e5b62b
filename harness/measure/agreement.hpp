#pragma once

#include "harness/backend/backend.hpp"
#include "harness/backend/workload.hpp"
#include "harness/figures/sample.hpp"
#include "harness/ranks/group.hpp"

namespace overlap {

/// What each message took on one rank, from when it could start there.
struct MessageTimes {
  std::vector<double> alone_us;
  std::vector<double> beside_us;
  std::vector<double> counted_us;  // those of `beside_us` that count for the slowdown; else kNone
  /// When they ended, where a collective has given the ranks one origin. Else empty.
  std::vector<double> alone_end_us = {};
  std::vector<double> beside_end_us = {};
};

/// A collective takes from when the last rank joins it until the last has its result, and the rest
/// of a rank's time is waiting. If rank 0 has it from 0 to 290 us and rank 1 from 200 to 300, it
/// took 100 us and rank 0 waited 190. Without one origin, it took the least of the ranks' times.
/// `all` is in rank order, and so is `round`, which gets the results.
void separate_waiting(const std::vector<MessageTimes>& all, Round& round);

// Measured values that every rank must see alike. All ranks call these together.

/// One rank's means of measuring.
struct RankContext {
  const Group& group;
  Backend& backend;
  const Kernels& kernels;
};

double largest_over_ranks(const Group& group, double mine);
double least_over_ranks(const Group& group, double mine);
double mean_over_ranks(const Group& group, double mine);
/// Element by element.
std::vector<double> largest_over_ranks(const Group& group, const std::vector<double>& mine);

/// With the waiting for other ranks told from the `messages`' own time.
Round gather_samples(const Group& group, const Sample& mine, const MessageTimes& messages = {});

/// Every rank's run from the round of median length. `mine` has a run for each of the first rounds.
std::vector<Timeline> gather_typical_runs(const Group& group, const std::vector<Timeline>& mine);

}  // namespace overlap
