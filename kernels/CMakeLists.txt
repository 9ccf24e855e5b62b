add_library(overlap_kernels
  batch_norm/reference.cpp convolution/reference.cpp loads/cpu_load.cpp gemm/reference.cpp common/reference.cpp loads/sm_holds.cpp loads/thread_load.cpp update/reference.cpp)
target_link_libraries(overlap_kernels PUBLIC overlap_engine)

if(OVERLAP_HAS_HOST)
  add_library(overlap_host_kernels
    host.cpp
    loads/host/host_loads.cpp
    batch_norm/host.cpp
    convolution/host.cpp
    gemm/host.cpp)
  target_link_libraries(overlap_host_kernels
    PUBLIC overlap_kernels overlap_host_backend PRIVATE oneDNN::oneDNN)
endif()

if(OVERLAP_HAS_CUDA)
  add_library(overlap_cuda_kernels
    gemm/cuda.cpp
    cuda.cpp
    batch_norm/cuda.cpp
    common/cuda/cudnn_context.cpp
    convolution/cuda.cpp
    common/cuda/elementwise_kernel.cu
    loads/cuda/occupier_kernel.cu
    loads/cuda/pcie_load.cpp
    loads/cuda/sm_load.cpp)
  target_link_libraries(overlap_cuda_kernels
    PUBLIC overlap_kernels overlap_cuda_backend PRIVATE CUDA::cublasLt CUDNN::CUDNN)
endif()
