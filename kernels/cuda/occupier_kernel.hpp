#pragma once

#include <cstdint>

#include "kernels/sm_holds.hpp"

namespace overlap {

struct OccupierArguments {
  SmHold* holds;  // one for each block
  std::uint64_t duration_ns;
};

/// For cudaLaunchKernel: each block keeps its SM for the duration, by its own clock, and records
/// which SM that was. It must not wait for compute, which may itself be waiting for these SMs.
const void* occupier_kernel();

}  // namespace overlap
