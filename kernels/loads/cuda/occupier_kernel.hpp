#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/loads/sm_holds.hpp"

namespace overlap {

inline constexpr unsigned kOccupierThreads = 1024;
/// What a block copies between two looks at the clock.
inline constexpr std::uint64_t kTileBytes = std::uint64_t{64} * kOccupierThreads;

struct OccupierArguments {
  SmHold* holds;  // one for each block
  std::uint64_t duration_ns;
  float bytes_per_ns;  // for each block, reads and writes together; 0 to move nothing
  const std::byte* from;
  std::byte* to;
  std::uint64_t tiles;  // in each of the two
  std::uint64_t first_tile;
};

/// For cudaLaunchKernel: each block keeps its SM for the duration, by its own clock, and records
/// which SM that was. It must not wait for compute, which may itself be waiting for these SMs. The
/// SM and memory loads are this one kernel, so that they differ in their traffic alone.
const void* occupier_kernel();

}  // namespace overlap
