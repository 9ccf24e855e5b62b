# Readers of other tools' files, and their reports.
target_sources(overlap_front PRIVATE
  ../../bench/trace/arrivals.cpp
  ../../bench/trace/backward_pass.cpp
  ../../bench/trace/readers/byteps.cpp
  ../../bench/trace/readers/chrome_event.cpp
  ../../bench/trace/readers/chrome_file.cpp
  ../../bench/trace/readers/chrome_time.cpp
  ../../bench/trace/comm_timeline.cpp
  ../../bench/trace/device_time.cpp
  ../../bench/trace/gpu_trace.cpp
  ../../bench/trace/readers/horovod.cpp
  ../../bench/trace/kernel_slowdown.cpp
  ../../bench/nccl_tests/log.cpp
  ../../bench/compare/with_logs.cpp
  ../../bench/nccl_tests/infer.cpp
  ../../bench/nccl_tests/json.cpp
  ../../bench/nccl_tests/row.cpp
  ../../bench/nccl_tests/text.cpp
  ../../bench/trace/readers/nsight.cpp
  ../../bench/trace/pass_events.cpp
  ../../bench/trace/readers/pytorch.cpp
  ../../bench/trace/spans.cpp
  ../../bench/trace/readers/sqlite_file.cpp
  ../../bench/trace/tensor_shape.cpp
  ../../bench/trace/readers/trace_file.cpp
  ../../bench/trace/readers/trace_source.cpp
  ../../bench/trace/traced_model.cpp
  ../../bench/nccl_tests/report.cpp
  ../../bench/trace/conclusions.cpp
  ../../bench/trace/devices_report.cpp
  ../../bench/trace/kernels_report.cpp
  ../../bench/trace/model_report.cpp
  ../../bench/trace/timelines_report.cpp)
target_link_libraries(overlap_front PRIVATE simdjson::simdjson SQLite::SQLite3 ZLIB::ZLIB)
