add_library(virtual_gpu MODULE
  batch_norm_math.cpp
  convolution_api.cpp
  cublas_api.cpp
  cudnn_api.cpp
  device.cpp
  graph_api.cpp
  host_api.cpp
  launch_api.cpp
  nccl_api.cpp
  nccl_buffers.cpp
  nccl_debug.cpp
  nccl_meeting.cpp
  nccl_route.cpp
  nvml_api.cpp
  one_core.cpp
  progress_board.cpp
  resources.cpp
  runtime_api.cpp
  scenario.cpp
  "${PROJECT_SOURCE_DIR}/harness/cases/data_type.cpp")
set_target_properties(virtual_gpu PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(virtual_gpu PRIVATE "${PROJECT_SOURCE_DIR}")
target_include_directories(virtual_gpu SYSTEM PRIVATE
  ${CUDAToolkit_INCLUDE_DIRS} "${CUDNN_INCLUDE_DIR}" "${NCCL_INCLUDE_DIR}")
target_link_libraries(virtual_gpu PRIVATE overlap_options Eigen3::Eigen MPI::MPI_CXX ${CMAKE_DL_LIBS})
target_link_options(virtual_gpu PRIVATE LINKER:-soname,libnvidia-ml.so.1)

if(TARGET CUDA::cupti AND CUDAToolkit_CUPTI_INCLUDE_DIR)
  target_sources(virtual_gpu PRIVATE cupti_api.cpp)
  target_include_directories(virtual_gpu SYSTEM PRIVATE "${CUDAToolkit_CUPTI_INCLUDE_DIR}")
endif()

# Most tests put this folder first in LD_LIBRARY_PATH. Its symbols carry the real library's version.
add_library(light_cublas SHARED light_cublas.cpp)
set_target_properties(light_cublas PROPERTIES OUTPUT_NAME cublasLt SOVERSION ${CUDAToolkit_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/light")
target_include_directories(light_cublas SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(light_cublas PRIVATE overlap_options)
target_link_options(light_cublas PRIVATE LINKER:--default-symver)

add_executable(break-rule break_rule.cpp)
build_unoptimised(break-rule)
set_target_properties(break-rule PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(break-rule PRIVATE overlap::kernels_cuda CUDA::cublasLt CUDNN::CUDNN MPI::MPI_CXX)
