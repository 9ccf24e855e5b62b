#pragma once

#include "bench/trace/gpu_trace.hpp"

namespace overlap {

/// One collective on one GPU: a kernel of NCCL's, or the copies and helpers that stand for one.
struct TracedCollective {
  Span span;
  Ns time = 0;            // of its pieces
  double exposed_us = 0;  // calls that run at once share it
  TracedMessage message = {};
  std::int64_t blocks = 0;
  std::string group = {};
  std::size_t name_hash = 0;
  bool is_nccl = false;
};

/// By start.
std::vector<TracedCollective> calls_of(const GpuTrace& trace, const DeviceActivity& device,
                                       const SpanSet& compute);

}  // namespace overlap
