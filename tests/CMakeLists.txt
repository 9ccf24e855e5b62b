find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(unit-tests
  bench/explain/causes_test.cpp
  bench/doctor/checks_test.cpp
  bench/compare/comparison_test.cpp
  harness/config/config_test.cpp
  harness/config/csv_config_test.cpp
  harness/model/figures_test.cpp
  harness/backend/host_streams_test.cpp
  harness/base/memory_limits_test.cpp
  harness/backend/nccl_log_test.cpp
  harness/measure/reduce_round_test.cpp
  kernels/reference_test.cpp
  bench/run/report_test.cpp
  harness/results/result_folder_test.cpp
  harness/measure/schedule_test.cpp
  bench/tune/race_test.cpp
  harness/base/statistics_test.cpp
  harness/base/text_test.cpp
  bench/tune/tuning_test.cpp
  harness/model/values_test.cpp)
set_target_properties(unit-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(unit-tests PRIVATE SAMPLES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/samples")
target_compile_options(unit-tests PRIVATE -O0)  # they take longer to optimise than to run
target_link_libraries(unit-tests PRIVATE overlap_kernels overlap_host_backend GTest::gmock_main)
gtest_discover_tests(unit-tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)

if(OVERLAP_HAS_CUDA)
  add_subdirectory(virtual_gpu)
endif()

# Tests of the real programs. A file whose back end was not built shows as skipped.
find_program(PYTEST NAMES pytest-3 pytest NAMES_PER_DIR REQUIRED)
function(add_program_test name label built)
  if(built)
    add_test(NAME ${label}.${name}
      COMMAND "${PYTEST}" -q -ra -p no:cacheprovider "${PROJECT_SOURCE_DIR}/tests/programs/test_${name}.py")
  else()
    add_test(NAME ${label}.${name} COMMAND sh -c "echo this build leaves out its back end; exit 77")
  endif()
  set_tests_properties(${label}.${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 900
    ENVIRONMENT "OVERLAP_BUILD=${PROJECT_BINARY_DIR};OVERLAP_MPIEXEC=${MPIEXEC_EXECUTABLE};PYTHONDONTWRITEBYTECODE=1")
endfunction()

foreach(name command_line compare page snapshots)
  add_program_test(${name} front ON)
endforeach()
foreach(name host_answers host_sweeps host_results recipes)
  add_program_test(${name} host ${OVERLAP_HAS_HOST})
endforeach()
foreach(name gpu_configs gpu_answers gpu_contracts gpu_faults gpu_doctor gpu_check gpu_knobs gpu_explain gpu_tune
             gpu_uneven gpu_loopback gpu_nccl gpu_time)
  add_program_test(${name} virtual-gpu ${OVERLAP_HAS_CUDA})
endforeach()

add_subdirectory(fusion)
add_subdirectory(import)
add_subdirectory(release)

foreach(check doctor nccl explain tune nccl-one-gpu loopback kernels solo loads knobs sweep sanitizer)
  add_test(NAME gpu.${check} COMMAND sh -c "rm -f ${check}.tar.gz; exec \"$0\" \"$@\""
    "${PROJECT_SOURCE_DIR}/scripts/gpu-check" --bin "${PROJECT_BINARY_DIR}" -o ${check}.tar.gz ${check})
  set_tests_properties(gpu.${check} PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu TIMEOUT 500)
endforeach()
