#include "harness/backend/cuda/global_timer.cuh"
#include "kernels/cuda/occupier_kernel.hpp"

namespace overlap {

__global__ void __launch_bounds__(1024) occupy_sm(OccupierArguments arguments) {
  if (threadIdx.x == 0) {
    SmHold hold;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(hold.sm));
    hold.begin_ns = global_timer_ns();
    do {
      hold.end_ns = global_timer_ns();
    } while (hold.end_ns - hold.begin_ns < arguments.duration_ns);
    arguments.holds[blockIdx.x] = hold;
  }
  __syncthreads();  // the other threads keep their slots
}

const void* occupier_kernel() { return reinterpret_cast<const void*>(occupy_sm); }

}  // namespace overlap
