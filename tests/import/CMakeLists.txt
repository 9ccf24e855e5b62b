add_executable(import-tests ../bench/nccl_tests/log_test.cpp ../bench/trace/spans_test.cpp)
set_target_properties(import-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(import-tests PRIVATE -O0)
target_link_libraries(import-tests PRIVATE overlap_front GTest::gtest_main)
gtest_discover_tests(import-tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)

# scripts/fuzz builds it with libFuzzer. Here it is only kept compiling.
add_library(fuzz-readers OBJECT ../bench/trace/fuzz_readers.cpp)
target_compile_options(fuzz-readers PRIVATE -O0)
target_link_libraries(fuzz-readers PRIVATE overlap_front)

foreach(name nccl_tests trace trace_files trace_public)
  add_program_test(${name} front ON)
endforeach()
