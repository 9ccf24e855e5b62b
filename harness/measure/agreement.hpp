#pragma once

#include "harness/figures/sample.hpp"
#include "harness/measure/rank_waits.hpp"
#include "harness/ranks/group.hpp"

// Measured values that every rank must see alike. All ranks call these together.
namespace overlap {

double largest_over_ranks(const Group& group, double mine);
double least_over_ranks(const Group& group, double mine);
double mean_over_ranks(const Group& group, double mine);
/// Element by element.
std::vector<double> largest_over_ranks(const Group& group, const std::vector<double>& mine);

/// With the waiting for other ranks told from the `messages`' own time.
Round gather_samples(const Group& group, const Sample& mine, const MessageTimes& messages = {});

/// Every rank's run from the round of median length. `mine` has a run for each of the first rounds.
std::vector<Timeline> gather_typical_runs(const Group& group, const std::vector<Timeline>& mine);

/// The lowest rank's complaint about its outputs, naming it, or empty.
std::string first_wrong_output(const Group& group, const std::string& mine);

/// Times of wrong work are not results.
void fail_case(Measurement& result, const std::string& reason);

}  // namespace overlap
