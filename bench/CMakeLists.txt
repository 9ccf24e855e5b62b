# Each after those that it uses. A layer called *_worker is the part that runs on the ranks.
add_subdirectory(policies)
add_subdirectory(trace)
add_subdirectory(nccl_tests)
add_subdirectory(predict)
add_subdirectory(session)
add_subdirectory(run)
add_subdirectory(explain)
add_subdirectory(tune)
add_subdirectory(report)
add_subdirectory(compare)
add_subdirectory(doctor)
add_subdirectory(accuracy)

add_program(overlap-bench main.cpp USES compare doctor kernel_specs predict report trace)
add_layer(worker worker.cpp USES doctor_worker explain_worker report run_worker tune_worker)

if(OVERLAP_HAS_HOST)
  add_program(overlap-bench-host host.cpp USES worker kernels_host)
endif()

if(OVERLAP_HAS_CUDA)
  add_program(overlap-bench-cuda cuda.cpp USES worker kernels_cuda)
endif()
