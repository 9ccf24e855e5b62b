add_layer(trace
  arrivals.cpp backward_pass.cpp comm_timeline.cpp command.cpp conclusions.cpp device_time.cpp
  devices_report.cpp diagnosis.cpp gpu_trace.cpp kernel_slowdown.cpp kernels_report.cpp
  model_report.cpp pass_events.cpp readers/byteps.cpp readers/chrome_event.cpp
  readers/chrome_file.cpp readers/chrome_time.cpp readers/horovod.cpp readers/nsight.cpp
  readers/pytorch.cpp readers/sqlite_file.cpp readers/trace_file.cpp readers/trace_source.cpp
  spans.cpp tensor_shape.cpp timelines_report.cpp traced_model.cpp
  USES config
  PRIVATE simdjson::simdjson SQLite::SQLite3 ZLIB::ZLIB)
