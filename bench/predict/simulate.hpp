#pragma once

#include "bench/policies/buckets.hpp"

namespace overlap::inline predict {

/// How much slower each lane runs while the other is busy.
struct Slowdowns {
  double compute = 1;
  double comm = 1;
};

struct Transfer {
  double solo_us = 0;
  Slowdowns beside;
};

/// The time of a backward pass, its collectives, and the next forward pass if the model has one.
/// `transfers` goes with `buckets`. With `forward_overlaps`, a layer's forward pass waits for its
/// own gradient only.
double simulate_step(const Model& model, const std::vector<double>& layer_us,
                     const std::vector<Bucket>& buckets, const std::vector<Transfer>& transfers,
                     bool forward_overlaps);

}  // namespace overlap::inline predict
