add_executable(overlap-bench
  front/buckets.cpp
  front/compare.cpp
  front/doctor.cpp
  front/main.cpp
  front/nccl_tests.cpp
  front/predict.cpp
  front/report.cpp
  front/run.cpp
  front/trace.cpp
  front/workers.cpp)
target_link_libraries(overlap-bench PRIVATE overlap_front)

add_library(overlap_worker
  worker/doctor.cpp worker/explain.cpp worker/fit_plan.cpp worker/session.cpp worker/sweep.cpp worker/tune.cpp worker/worker.cpp)
target_link_libraries(overlap_worker PUBLIC overlap_engine)

add_library(overlap_yardstick bare/yardstick.cpp)
target_link_libraries(overlap_yardstick PUBLIC overlap_engine PRIVATE benchmark::benchmark)

if(OVERLAP_HAS_HOST)
  add_executable(overlap-bench-bare-host bare/host/main.cpp)
  target_link_libraries(overlap-bench-bare-host PRIVATE overlap_yardstick overlap_host_kernels)
  add_executable(overlap-bench-host worker/host/main.cpp)
  target_link_libraries(overlap-bench-host PRIVATE overlap_worker overlap_host_kernels)
endif()

if(OVERLAP_HAS_CUDA)
  add_executable(overlap-bench-cuda worker/cuda/main.cpp)
  target_link_libraries(overlap-bench-cuda PRIVATE overlap_worker overlap_cuda_kernels)
  add_executable(overlap-bench-bare-cuda bare/cuda/main.cpp)
  target_link_libraries(overlap-bench-bare-cuda PRIVATE overlap_yardstick overlap_cuda_kernels)
endif()
