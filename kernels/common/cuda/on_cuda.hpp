#pragma once

#include <optional>
#include "harness/backend/user_code.hpp"
#include "kernels/common/cuda/cublas_context.hpp"
#include "kernels/common/cuda/cudnn_context.hpp"
#include "kernels/common/maker.hpp"

namespace overlap {

/// What the GPU's kernels share.
struct OnCuda {
  CudaBackend& backend;
  ElementLauncher launch;
  UserCode code;
  CublasContext cublas{backend};
  std::optional<CudnnContext> made_cudnn = {};

  /// Made for its first kernel, so that a cuDNN that cannot run here costs no GEMM.
  CudnnContext& cudnn() { return made_cudnn ? *made_cudnn : made_cudnn.emplace(backend); }
};

using CudaMaker = Registered<Maker<OnCuda>>;

}  // namespace overlap
