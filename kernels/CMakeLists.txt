add_library(overlap_kernels
  batch_norm.cpp convolution.cpp cpu_load.cpp gemm.cpp reference.cpp sm_holds.cpp thread_load.cpp update.cpp)
target_link_libraries(overlap_kernels PUBLIC overlap_engine)

if(OVERLAP_HAS_HOST)
  add_library(overlap_host_kernels
    host/host_kernels.cpp
    host/host_loads.cpp
    host/onednn_batch_norm.cpp
    host/onednn_convolution.cpp
    host/onednn_gemm.cpp)
  target_link_libraries(overlap_host_kernels
    PUBLIC overlap_kernels overlap_host_backend PRIVATE oneDNN::oneDNN)
endif()

if(OVERLAP_HAS_CUDA)
  add_library(overlap_cuda_kernels
    cuda/cublas_gemm.cpp
    cuda/cuda_kernels.cpp
    cuda/cudnn_batch_norm.cpp
    cuda/cudnn_context.cpp
    cuda/cudnn_convolution.cpp
    cuda/elementwise_kernel.cu
    cuda/occupier_kernel.cu
    cuda/pcie_load.cpp
    cuda/sm_load.cpp)
  target_link_libraries(overlap_cuda_kernels
    PUBLIC overlap_kernels overlap_cuda_backend PRIVATE CUDA::cublasLt CUDNN::CUDNN)
endif()
