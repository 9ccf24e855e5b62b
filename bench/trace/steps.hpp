#pragma once

#include "bench/trace/gpu_trace.hpp"

namespace overlap {

/// When a GPU worked on one step: from its first kernel to the next step's first, or where none
/// follows, to the end of its last.
struct StepWindow {
  std::int64_t number = 0;
  Span span;
  bool reaches_next = false;
};

/// In order and apart. Empty where the profile marks no steps.
std::vector<StepWindow> step_windows(const GpuTrace& trace, const DeviceId& id);

std::size_t marked_steps(const GpuTrace& trace, const DeviceId& id);

}  // namespace overlap
