#pragma once

#include "bench/trace/gpu_trace.hpp"

namespace overlap {

/// Work that looks like communication, and was not counted as such.
struct Uncounted {
  std::string stream;
  std::string function;  // that takes most of that time
  Ns time = 0;
};

/// One for each stream in which that is a noticeable part of `span`.
std::vector<Uncounted> uncounted_streams(const GpuTrace& trace, const DeviceActivity& device,
                                         Ns span);

}  // namespace overlap
