find_package(rapidcheck REQUIRED)

add_executable(fusion-tests
  ../harness/config/model_file_test.cpp
  ../bench/policies/paste_test.cpp
  ../bench/policies/policies_test.cpp
  ../bench/predict/prediction_test.cpp
  ../bench/policies/properties_test.cpp)
set_target_properties(fusion-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(fusion-tests PRIVATE -O0)
target_link_libraries(fusion-tests PRIVATE overlap_front rapidcheck GTest::gmock_main)
gtest_discover_tests(fusion-tests DISCOVERY_MODE PRE_TEST
  PROPERTIES LABELS unit ENVIRONMENT "RC_PARAMS=seed=1 max_success=500")

add_program_test(buckets front ON)
add_program_test(predict front ON)
