#pragma once

#include "bench/trace/gpu_trace.hpp"
#include "harness/cases/model.hpp"

namespace overlap {

struct TracedModel {
  Model model;
  std::size_t passes = 0;  // over which each time is the median
  std::vector<std::string> notes;
};

/// The backward pass that the trace repeats most. It needs Detail::operators. Throws InputError.
TracedModel model_of(const GpuTrace& trace);

}  // namespace overlap
