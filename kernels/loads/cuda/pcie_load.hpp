#pragma once

#include "harness/backend/cuda/cuda_backend.hpp"
#include "harness/backend/workload.hpp"

namespace overlap {

/// Back-to-back copies between pinned memory and the GPU, on a stream for each direction. They run
/// on the copy engines and use no SMs. It achieves the GB/s of all directions together.
std::unique_ptr<Load> make_pcie_load(CudaBackend& backend, Direction direction);

}  // namespace overlap
