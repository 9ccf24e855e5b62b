# The front program reads a kernel's spec, and only the workers link the rest.
add_layer(kernel_specs common/shape.cpp REGISTERS USES cases)
add_layer(kernels
  common/reference.cpp loads/sm_holds.cpp loads/thread_loads.cpp
  USES backend kernel_specs
  PRIVATE ${CMAKE_DL_LIBS})

if(OVERLAP_HAS_HOST)
  add_layer(kernels_host host.cpp loads/host/host_loads.cpp
    REGISTERS
    USES kernels backend_host
    PRIVATE oneDNN::oneDNN ${OpenMP_CXX_LIBRARIES})
  set_source_files_properties(host.cpp PROPERTIES
    COMPILE_FLAGS "${OpenMP_CXX_FLAGS}" SKIP_PRECOMPILE_HEADERS ON)
endif()

if(OVERLAP_HAS_CUDA)
  add_layer(kernels_cuda
    cuda.cpp common/cuda/elementwise_kernel.cu common/cuda/on_cuda.cpp loads/cuda/cuda_loads.cpp
    loads/cuda/occupier_kernel.cu
    REGISTERS
    USES kernels backend_cuda
    PRIVATE CUDA::cublasLt CUDNN::CUDNN)
endif()

# A folder with spec.cpp, reference.cpp, host.cpp and cuda.cpp, and any .cu files that it needs.
function(add_kernel folder)
  # Compiled apart, so that an edit rebuilds no other kernel, and no name can clash with one's.
  file(GLOB own CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.cu)
  set_source_files_properties(${own} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(overlap_kernel_specs PRIVATE ${folder}/spec.cpp)
  target_sources(overlap_kernels PRIVATE ${folder}/reference.cpp)
  if(OVERLAP_HAS_HOST)
    target_sources(overlap_kernels_host PRIVATE ${folder}/host.cpp)
  endif()
  if(OVERLAP_HAS_CUDA)
    list(FILTER own INCLUDE REGEX "\\.cu$")
    target_sources(overlap_kernels_cuda PRIVATE ${folder}/cuda.cpp ${own})
  endif()
endfunction()

add_kernel(batch_norm)
add_kernel(convolution)
add_kernel(gemm)
add_kernel(plugin)
add_kernel(update)
