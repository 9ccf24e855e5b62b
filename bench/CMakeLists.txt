add_executable(overlap-bench
  policies/command.cpp
  compare/command.cpp
  doctor/command.cpp
  main.cpp
  nccl_tests/command.cpp
  predict/command.cpp
  report/command.cpp
  session/request.cpp
  trace/command.cpp
  session/workers.cpp)
target_link_libraries(overlap-bench PRIVATE overlap_front)

add_library(overlap_worker
  doctor/measure.cpp explain/measure.cpp session/fit_plan.cpp session/session.cpp run/measure.cpp tune/measure.cpp worker.cpp)
target_link_libraries(overlap_worker PUBLIC overlap_engine)

add_library(overlap_yardstick accuracy/yardstick.cpp)
target_link_libraries(overlap_yardstick PUBLIC overlap_engine PRIVATE benchmark::benchmark)

if(OVERLAP_HAS_HOST)
  add_executable(overlap-bench-bare-host accuracy/host.cpp)
  target_link_libraries(overlap-bench-bare-host PRIVATE overlap_yardstick overlap_host_kernels)
  add_executable(overlap-bench-host host.cpp)
  target_link_libraries(overlap-bench-host PRIVATE overlap_worker overlap_host_kernels)
endif()

if(OVERLAP_HAS_CUDA)
  add_executable(overlap-bench-cuda cuda.cpp)
  target_link_libraries(overlap-bench-cuda PRIVATE overlap_worker overlap_cuda_kernels)
  add_executable(overlap-bench-bare-cuda accuracy/cuda.cpp)
  target_link_libraries(overlap-bench-bare-cuda PRIVATE overlap_yardstick overlap_cuda_kernels)
endif()
