#pragma once

#include "bench/trace/analysis/device_time.hpp"
#include "harness/cases/chain.hpp"

namespace overlap {

/// A collective of tensor or expert parallelism, with the matrix products that it feeds or is fed
/// by.
struct TracedChain {
  Chain stages;
  TracedMessage message;
  double exposed_us = 0;  // of all the collectives like it
};

/// Around the most exposed collective among `calls` that has one. They must be of one GPU.
std::optional<TracedChain> chain_in_trace(const GpuTrace& trace, const DeviceActivity& device,
                                          std::vector<const TracedCollective*> calls);

/// The busiest rank's part of the all-to-alls over the mean, as --imbalance takes it: 1.5 if four
/// ranks get 900, 500, 500 and 500 tokens. Not a number unless the traces hold a whole group.
double routing_imbalance(const std::vector<DeviceTime>& devices);

}  // namespace overlap
