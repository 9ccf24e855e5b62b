function(add_release_tests name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE overlap_options GTest::gtest_main)
endfunction()

# It compiles the two classes itself, so that the tsan preset has nothing else to build.
add_release_tests(thread-tests ../harness/backend/threads_test.cpp
  "${PROJECT_SOURCE_DIR}/harness/backend/host/host_streams.cpp"
  "${PROJECT_SOURCE_DIR}/harness/ranks/watchdog.cpp")
add_test(NAME threads.host_streams COMMAND thread-tests)
set_tests_properties(threads.host_streams PROPERTIES LABELS threads TIMEOUT 300)

find_package(rapidcheck QUIET)
if(TARGET rapidcheck)
  add_release_tests(property-tests ../bench/compare/gate_properties_test.cpp ../harness/config/input_properties_test.cpp
    ../harness/results/result_properties_test.cpp)
  target_link_libraries(property-tests PRIVATE overlap_front rapidcheck)
  add_test(NAME unit.properties COMMAND property-tests)
else()
  add_test(NAME unit.properties COMMAND sh -c "echo RapidCheck is not installed; exit 77")
endif()
set_tests_properties(unit.properties PROPERTIES
  LABELS unit SKIP_RETURN_CODE 77 ENVIRONMENT "RC_PARAMS=seed=1 max_success=200")

# It is preloaded under mpirun too, so it takes no sanitizer.
add_library(planted_faults MODULE ../support/planted_faults.cpp)
target_link_libraries(planted_faults PRIVATE ${CMAKE_DL_LIBS})

add_program_test(saved_files front ON)
add_program_test(safe_files front ON)
add_program_test(doubtful_input front ON)
add_program_test(faults host ${OVERLAP_HAS_HOST})
add_program_test(launchers host ${OVERLAP_HAS_HOST})
add_program_test(install install ${OVERLAP_HAS_HOST})
