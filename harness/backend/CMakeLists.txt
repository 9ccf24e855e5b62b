add_layer(backend
  backend.cpp collective.cpp nccl_files.cpp pattern.cpp workload.cpp host/host_streams.cpp
  USES figures ranks)
add_layer(backend_host host/host_backend.cpp host/mpi_collectives.cpp USES backend PRIVATE MPI::MPI_CXX)

if(OVERLAP_HAS_CUDA)
  add_layer(backend_cuda
    cuda/cuda_backend.cpp cuda/cuda_resources.cpp cuda/cuda_streams.cpp cuda/cupti.cpp
    cuda/device_query.cpp cuda/gate_kernel.cu cuda/nccl_communicator.cpp cuda/nccl_listener.cpp
    cuda/staged_path.cpp
    USES backend
    PRIVATE ${CMAKE_DL_LIBS})
  target_link_libraries(overlap_backend_cuda PUBLIC CUDA::cudart NCCL::NCCL)
  if(TARGET CUDA::cupti AND CUDAToolkit_CUPTI_INCLUDE_DIR)  # loaded at run time, and never linked
    target_include_directories(overlap_backend_cuda SYSTEM PRIVATE "${CUDAToolkit_CUPTI_INCLUDE_DIR}")
    set_source_files_properties(cuda/cupti.cpp PROPERTIES
      COMPILE_DEFINITIONS "OVERLAP_CUPTI_LIBRARY=\"${CUDA_cupti_LIBRARY}\"")
  endif()
endif()
