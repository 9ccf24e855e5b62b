add_layer(kernels
  batch_norm/reference.cpp common/reference.cpp convolution/reference.cpp gemm/reference.cpp
  loads/cpu_load.cpp loads/sm_holds.cpp loads/thread_load.cpp update/reference.cpp
  USES backend)

if(OVERLAP_HAS_HOST)
  add_layer(kernels_host
    batch_norm/host.cpp convolution/host.cpp gemm/host.cpp host.cpp loads/host/host_loads.cpp
    USES kernels backend_host
    PRIVATE oneDNN::oneDNN ${OpenMP_CXX_LIBRARIES})
  set_source_files_properties(host.cpp PROPERTIES
    COMPILE_FLAGS "${OpenMP_CXX_FLAGS}" SKIP_PRECOMPILE_HEADERS ON)
endif()

if(OVERLAP_HAS_CUDA)
  add_layer(kernels_cuda
    batch_norm/cuda.cpp common/cuda/cudnn_context.cpp common/cuda/elementwise_kernel.cu
    convolution/cuda.cpp cuda.cpp gemm/cuda.cpp loads/cuda/occupier_kernel.cu
    loads/cuda/pcie_load.cpp loads/cuda/sm_load.cpp
    USES kernels backend_cuda
    PRIVATE CUDA::cublasLt CUDNN::CUDNN)
endif()
