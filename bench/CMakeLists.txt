# Each after those that it uses.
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

add_program(overlap-bench
  compare/command.cpp doctor/command.cpp main.cpp nccl_tests/command.cpp policies/command.cpp
  predict/command.cpp report/command.cpp session/request.cpp trace/command.cpp
  USES compare doctor kernel_specs predict report trace)
add_layer(worker
  doctor/measure.cpp explain/measure.cpp run/measure.cpp session/fit_plan.cpp session/session.cpp
  tune/gradients.cpp tune/layer_work.cpp tune/measure.cpp tune/replay.cpp tune/search.cpp
  tune/step_schedule.cpp worker.cpp
  USES doctor measure report)

if(OVERLAP_HAS_HOST)
  add_program(overlap-bench-host host.cpp USES worker kernels_host)
endif()

if(OVERLAP_HAS_CUDA)
  add_program(overlap-bench-cuda cuda.cpp USES worker kernels_cuda)
endif()
