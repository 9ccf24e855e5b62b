#include "harness/backend/cuda/gate_kernel.hpp"
#include "harness/backend/cuda/global_timer.cuh"

namespace overlap {

__global__ void wait_at_gate(GateArguments arguments) {
  const std::uint64_t start = global_timer_ns();
  while (arguments.flags->open == 0) {
    if (global_timer_ns() - start > arguments.limit_ns) {
      arguments.flags->timed_out = 1;
      return;
    }
  }
}

__global__ void hold_stream(std::uint64_t length_ns) {
  const std::uint64_t start = global_timer_ns();
  while (global_timer_ns() - start < length_ns) {
  }
}

const void* gate_kernel() { return reinterpret_cast<const void*>(wait_at_gate); }
const void* hold_kernel() { return reinterpret_cast<const void*>(hold_stream); }

}  // namespace overlap
