#include "kernels/common/cuda/on_cuda.hpp"
#include "kernels/update/reference.hpp"

namespace overlap {

const CudaMaker kCudaUpdate(maker<OnCuda, UpdateSpec, SgdStep>());

}  // namespace overlap
