# Readers of other tools' files.
target_sources(overlap_front PRIVATE
  nccl_tests.cpp
  nccl_tests_infer.cpp
  nccl_tests_json.cpp
  nccl_tests_row.cpp
  nccl_tests_text.cpp)
