#pragma once

#include <memory>

#include "harness/backend/backend.hpp"
#include "harness/backend/workload.hpp"

namespace overlap {

/// What one rank of either back end holds. The kernels go before the back end that they use.
struct LoadedBackend {
  std::unique_ptr<Backend> backend;
  Kernels kernels;
};

}  // namespace overlap
