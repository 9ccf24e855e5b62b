#include "harness/backend/cuda/global_timer.cuh"
#include "kernels/loads/cuda/occupier_kernel.hpp"

namespace overlap {
namespace {

/// Spins while the block is ahead of its rate. False once its time is up.
__device__ bool await_turn(const OccupierArguments& arguments, SmHold& hold) {
  std::uint64_t elapsed_ns;
  do {
    hold.end_ns = global_timer_ns();
    elapsed_ns = hold.end_ns - hold.begin_ns;
  } while (elapsed_ns < arguments.duration_ns &&
           static_cast<float>(hold.bytes) >=
               static_cast<float>(elapsed_ns) * arguments.bytes_per_ns);
  return elapsed_ns < arguments.duration_ns;
}

__device__ void copy_tile(const OccupierArguments& arguments, std::uint64_t tile) {
  constexpr unsigned kWords = kTileBytes / kOccupierThreads / sizeof(uint4);
  const auto* from =
      reinterpret_cast<const uint4*>(arguments.from + tile * kTileBytes) + threadIdx.x;
  auto* to = reinterpret_cast<uint4*>(arguments.to + tile * kTileBytes) + threadIdx.x;
  uint4 words[kWords];  // all loads first, so that they are in flight together
  for (unsigned i = 0; i < kWords; ++i) words[i] = from[i * kOccupierThreads];
  for (unsigned i = 0; i < kWords; ++i) to[i * kOccupierThreads] = words[i];
}

}  // namespace

__global__ void __launch_bounds__(kOccupierThreads) occupy_sm(OccupierArguments arguments) {
  SmHold hold{};
  asm volatile("mov.u32 %0, %%smid;" : "=r"(hold.sm));
  hold.begin_ns = global_timer_ns();
  std::uint64_t tile = arguments.first_tile + blockIdx.x;
  // The other threads wait at the barrier, and so keep their slots.
  while (__syncthreads_or(threadIdx.x == 0 && await_turn(arguments, hold)) != 0) {
    copy_tile(arguments, tile % arguments.tiles);
    tile += gridDim.x;
    hold.bytes += 2 * kTileBytes;
  }
  if (threadIdx.x == 0) arguments.holds[blockIdx.x] = hold;
}

const void* occupier_kernel() { return reinterpret_cast<const void*>(occupy_sm); }

}  // namespace overlap
