#pragma once

#include "bench/trace/gpu_trace.hpp"

namespace overlap {

/// Something that the host did in a training step. Kernels count when they were launched, since
/// that is the order in which the framework saw its gradients become ready.
struct PassEvent {
  /// A `boundary` is the start of a profiler step, or the end of an optimizer's.
  enum class Kind { boundary, backward_node, backward_kernel, gradient, forward_kernel };

  Ns time = 0;
  Kind kind = Kind::boundary;
  const Kernel* kernel = nullptr;
  const Operator* op = nullptr;  // a gradient's, or the node of a backward kernel
  std::int64_t sequence = kNoId;
};

/// In order. Communication, the optimizer's, and those of threads that run neither pass are left
/// out.
std::vector<PassEvent> pass_events(const GpuTrace& trace, const DeviceActivity& device);

}  // namespace overlap
