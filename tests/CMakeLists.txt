find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)
include(ListedTests)

# Tests take longer to optimise than to run.
add_library(test_options INTERFACE)
target_include_directories(test_options INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_options(test_options INTERFACE -O0)
target_link_libraries(test_options INTERFACE overlap_options GTest::gmock_main)
add_precompiled_header(tests_pch gmock/gmock.h)
target_link_libraries(tests_pch PRIVATE test_options)

function(add_test_program name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
    UNITY_BUILD ${OVERLAP_UNITY} UNITY_BUILD_BATCH_SIZE 11)
  target_link_libraries(${name} PRIVATE test_options)
  target_precompile_headers(${name} REUSE_FROM tests_pch)
endfunction()

add_test_program(unit-tests
  bench/compare/comparison_test.cpp
  bench/doctor/checks_test.cpp
  bench/explain/causes_test.cpp
  bench/nccl_tests/log_test.cpp
  bench/policies/paste_test.cpp
  bench/policies/policies_test.cpp
  bench/policies/properties_test.cpp
  bench/policies/step_test.cpp
  bench/predict/prediction_test.cpp
  bench/report/fleet_test.cpp
  bench/run/report_test.cpp
  bench/session/layer_kernels_test.cpp
  bench/trace/spans_test.cpp
  bench/tune/tuning_test.cpp
  harness/backend/host_streams_test.cpp
  harness/backend/nccl_log_test.cpp
  harness/base/memory_limits_test.cpp
  harness/base/statistics_test.cpp
  harness/base/text_test.cpp
  harness/config/config_test.cpp
  harness/config/csv_config_test.cpp
  harness/config/model_file_test.cpp
  harness/measure/heats_test.cpp
  harness/measure/reduce_round_test.cpp
  harness/measure/schedule_test.cpp
  harness/contest/contest_test.cpp
  harness/figures/figures_test.cpp
  harness/cases/values_test.cpp
  harness/output/render_test.cpp
  bench/results/result_folder_test.cpp
  kernels/reference_test.cpp)
target_compile_definitions(unit-tests PRIVATE SAMPLES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/samples")
target_link_libraries(unit-tests PRIVATE overlap::backend_host overlap::compare overlap::kernels
  overlap::predict overlap::trace overlap::worker rapidcheck)
gtest_discover_tests(unit-tests DISCOVERY_MODE PRE_TEST
  PROPERTIES LABELS unit ENVIRONMENT "RC_PARAMS=seed=1 max_success=500")

add_test_program(property-tests
  bench/compare/criteria_properties_test.cpp
  harness/config/input_properties_test.cpp
  bench/results/result_properties_test.cpp)
target_link_libraries(property-tests PRIVATE overlap::compare overlap::frameworks overlap::kernel_specs rapidcheck)
add_test(NAME unit.properties COMMAND property-tests)
set_tests_properties(unit.properties PROPERTIES LABELS unit ENVIRONMENT "RC_PARAMS=seed=1 max_success=200")

# It compiles the two classes itself, so that the tsan preset has nothing else to build.
add_test_program(thread-tests harness/backend/threads_test.cpp
  "${PROJECT_SOURCE_DIR}/harness/backend/host/host_streams.cpp"
  "${PROJECT_SOURCE_DIR}/harness/ranks/watchdog.cpp")
set_target_properties(thread-tests PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
add_test(NAME threads.host_streams COMMAND thread-tests)
set_tests_properties(threads.host_streams PROPERTIES LABELS threads TIMEOUT 300)

# scripts/fuzz links it with libFuzzer. Any other build only keeps it compiling.
if(OVERLAP_SANITIZE MATCHES fuzzer)
  add_executable(fuzz-readers bench/trace/fuzz_readers.cpp)
  target_link_options(fuzz-readers PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzz-readers OBJECT bench/trace/fuzz_readers.cpp)
endif()
target_link_libraries(fuzz-readers PRIVATE overlap::kernel_specs overlap::nccl_tests overlap::trace)
target_precompile_headers(fuzz-readers REUSE_FROM overlap_pch)

# It is preloaded under mpirun too, so it takes no sanitizer.
add_library(planted_faults MODULE support/planted_faults.cpp)
target_link_libraries(planted_faults PRIVATE ${CMAKE_DL_LIBS})

if(OVERLAP_HAS_CUDA)
  add_subdirectory(virtual_gpu)
endif()

# Tests of the real programs. A file whose back end was not built shows as skipped.
find_program(PYTEST NAMES pytest-3 pytest NAMES_PER_DIR REQUIRED)
function(add_program_test name label built)
  set(file "${CMAKE_CURRENT_SOURCE_DIR}/programs/test_${name}.py")
  set(program_tests ${program_tests} "${file}" PARENT_SCOPE)
  if(built)
    add_test(NAME ${label}.${name} COMMAND "${PYTEST}" -q -ra -p no:cacheprovider "${file}")
  else()
    add_test(NAME ${label}.${name} COMMAND sh -c "echo this build leaves out its back end; exit 77")
  endif()
  set_tests_properties(${label}.${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 900
    ENVIRONMENT "OVERLAP_BUILD=${PROJECT_BINARY_DIR};OVERLAP_MPIEXEC=${MPIEXEC_EXECUTABLE};PYTHONDONTWRITEBYTECODE=1")
  if(label MATCHES "host|virtual-gpu|install")  # the long ones start first, and short ones fill the end
    set_tests_properties(${label}.${name} PROPERTIES COST 1)
  endif()
endfunction()

foreach(name dry_run help screen_of_many
             buckets command_line compare doubtful_input fleet fleet_logs frameworks jobs listed_tests manual
             nccl_tests page predict safe_files saved_files screen snapshots trace trace_causes
             trace_comm trace_damage trace_files trace_gloo trace_hand_over trace_kinds trace_public
             trace_screen)
  add_program_test(${name} front ON)
endforeach()
foreach(name every_kernel faults host_answers host_chains host_sweeps host_results host_traces launchers own_kernels)
  add_program_test(${name} host ${OVERLAP_HAS_HOST})
endforeach()
foreach(name gpu_configs gpu_answers gpu_contracts gpu_faults gpu_doctor gpu_check gpu_knobs gpu_explain gpu_tune
             gpu_uneven gpu_loopback gpu_nccl gpu_time gpu_contests gpu_own_kernels gpu_remedies gpu_fsdp
             gpu_advice gpu_advice_draws gpu_sustained gpu_gate gpu_explain_step gpu_chains
             gpu_jobs gpu_megatron gpu_replicas recipes)
  add_program_test(${name} virtual-gpu ${OVERLAP_HAS_CUDA})
endforeach()

add_program_test(export_model pytorch ON)
add_program_test(llama_kernels pytorch ${OVERLAP_HAS_HOST})
add_program_test(fsdp_paste pytorch ${OVERLAP_HAS_CUDA})
add_program_test(hugging_face pytorch ${OVERLAP_HAS_CUDA})
add_program_test(megatron pytorch ${OVERLAP_HAS_CUDA})
add_program_test(install install ${OVERLAP_HAS_HOST})
add_program_test(configure install ON)
add_program_test(wheel_commands install ON)

require_listed_tests(PATTERNS test_*.py *_test.py test_*.cpp *_test.cpp *_tests.cpp *_test.cu bench/*.cpp
  harness/*.cpp kernels/*.cpp LISTED ${program_tests})

foreach(check doctor nccl chain communicators explain tune remedies nccl-one-gpu loopback footprint own-kernels triton kernels solo loads
              knobs sweep sanitizer)
  add_test(NAME gpu.${check} COMMAND sh -c "rm -f ${check}.tar.gz; exec \"$0\" \"$@\""
    "${PROJECT_SOURCE_DIR}/scripts/gpu-check" --bin "${PROJECT_BINARY_DIR}" -o ${check}.tar.gz ${check})
  set_tests_properties(gpu.${check} PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu TIMEOUT 500)
endforeach()
