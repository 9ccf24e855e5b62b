# Readers of other tools' files, and their reports.
target_sources(overlap_front PRIVATE
  arrivals.cpp
  backward_pass.cpp
  byteps_events.cpp
  chrome_event.cpp
  chrome_file.cpp
  chrome_time.cpp
  comm_timeline.cpp
  device_time.cpp
  gpu_trace.cpp
  horovod_events.cpp
  kernel_slowdown.cpp
  nccl_tests.cpp
  nccl_tests_comparison.cpp
  nccl_tests_infer.cpp
  nccl_tests_json.cpp
  nccl_tests_row.cpp
  nccl_tests_text.cpp
  nsight.cpp
  pass_events.cpp
  pytorch_events.cpp
  spans.cpp
  sqlite_file.cpp
  tensor_shape.cpp
  trace_file.cpp
  trace_source.cpp
  traced_model.cpp
  ../report/nccl_tests_report.cpp
  ../report/trace_conclusions.cpp
  ../report/trace_devices.cpp
  ../report/trace_kernels.cpp
  ../report/trace_model.cpp
  ../report/trace_timelines.cpp)
target_link_libraries(overlap_front PRIVATE simdjson::simdjson SQLite::SQLite3 ZLIB::ZLIB)
