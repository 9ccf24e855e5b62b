#pragma once

#include <set>

#include "bench/trace/events/gpu_trace.hpp"
#include "harness/cases/model.hpp"

namespace overlap {

/// One backward pass in a PyTorch trace, with the forward pass before it.
struct BackwardPass {
  Model layers;  // forward_us applies only where the trace links the two passes
  double beside_nccl_us = 0;
  double after_last_gradient_us = 0;
  std::set<std::string> differences;  // between the kernels of its layers and the job's
  std::size_t undefined_gradients = 0;
};

/// The passes that made gradients, in order. The trace needs Detail::operators. Throws InputError
/// where it does not give the gradients' sizes.
std::vector<BackwardPass> backward_passes(const GpuTrace& trace, const DeviceActivity& device);

}  // namespace overlap
