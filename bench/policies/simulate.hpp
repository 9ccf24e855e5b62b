#pragma once

#include "bench/policies/step.hpp"

namespace overlap {

/// Backward works out two gradients for each product of forward.
inline constexpr double kForwardOverBackward = 0.5;
inline constexpr const char* kAssumedForwardNote =
    "Assumed: each layer's forward pass takes half as long as its backward pass, since the step "
    "needs one and the model has no forward work.";

/// How much slower compute and a collective each run while the other is busy.
struct Slowdowns {
  double compute = 1;
  double comm = 1;
};

struct TransferCost {
  double solo_us = 0;
  Slowdowns beside = {};
};

/// What things take alone. Casts and updates are taken to be free.
struct StepCosts {
  std::vector<double> backward_us;
  std::vector<double> forward_us;  // for each layer likewise, or empty
  std::function<TransferCost(const Transfer&)> transfer;
  double copy_us_per_byte = 0;
};

/// A ring all-reduce is a reduce-scatter and then an all-gather.
inline double share_of_all_reduce(CollectiveKind kind) {
  return kind == CollectiveKind::all_reduce ? 1 : 0.5;
}

double simulate_step(const Program& step, const StepCosts& costs);

}  // namespace overlap
