add_layer(trace
  arrivals.cpp backward_pass.cpp changes.cpp changes_report.cpp collective_calls.cpp
  collective_times.cpp collectives_report.cpp comm_timeline.cpp command.cpp communication.cpp
  conclusions.cpp device_time.cpp devices_report.cpp diagnosis.cpp export_model.cpp gpu_trace.cpp
  hand_over.cpp kernel_names.cpp kernel_slowdown.cpp kernels_report.cpp mend_times.cpp
  model_report.cpp page.cpp pass_events.cpp profile.cpp replica.cpp spans.cpp steps.cpp
  steps_report.cpp tensor_shape.cpp timelines_report.cpp traced_model.cpp uncounted.cpp
  readers/byteps.cpp readers/chrome_event.cpp readers/chrome_file.cpp readers/chrome_time.cpp
  readers/event_bounds.cpp readers/horovod.cpp readers/nsight.cpp readers/nsys_csv.cpp
  readers/pytorch.cpp readers/sqlite_file.cpp readers/trace_file.cpp readers/trace_folder.cpp
  readers/trace_source.cpp readers/xla.cpp
  USES config page
  PRIVATE simdjson::simdjson SQLite::SQLite3 ZLIB::ZLIB)
