#pragma once

#include "harness/backend/backend.hpp"
#include "harness/backend/workload.hpp"
#include "harness/figures/sample.hpp"
#include "harness/measure/rank_waits.hpp"
#include "harness/ranks/group.hpp"

// Measured values that every rank must see alike. All ranks call these together.
namespace overlap {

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
