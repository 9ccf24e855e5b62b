#pragma once

#include "harness/backend/cuda/cuda_backend.hpp"
#include "harness/backend/workload.hpp"

namespace overlap {

/// Back-to-back copies between pinned memory and the GPU, on a stream for each direction. They run
/// on the copy engines and use no SMs. It achieves the GB/s of all directions together.
std::unique_ptr<Load> make_pcie_load(CudaBackend& backend, Direction direction);

/// Pulses that hold whole SMs: `sm` moves no data on them, and `memory` streams through buffers
/// larger than L2. Unless it is given a length, a burst lasts as long as its bytes would take at
/// 50 GB/s, so that larger sizes hold the SMs for longer at a time, as larger collectives do.
std::unique_ptr<Load> make_sm_load(CudaBackend& backend, const LoadSpec& spec);

}  // namespace overlap
