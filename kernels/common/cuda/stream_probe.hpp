#pragma once

#include <functional>

#include "harness/backend/cuda/cuda_backend.hpp"

namespace overlap {

struct StreamUse {
  std::string fault;  // why events on the compute stream would not time the call
  std::string doubt;  // what could not be seen
};

/// Launches a call, which has run before, while the compute stream is held. One that keeps to the
/// stream returns at once, and none of its kernels runs before the hold ends or after the stream
/// does.
StreamUse probe_stream_use(CudaBackend& backend, const std::function<void()>& launch);

}  // namespace overlap
