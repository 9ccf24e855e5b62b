add_layer(trace
  command.cpp analysis/arrivals.cpp analysis/call_series.cpp analysis/collective_times.cpp
  analysis/device_time.cpp analysis/diagnosis.cpp analysis/kernel_slowdown.cpp
  analysis/meetings.cpp analysis/replica.cpp events/comm_timeline.cpp events/gpu_trace.cpp
  events/kernel_names.cpp events/spans.cpp model/backward_pass.cpp model/data_parallel.cpp
  model/gradients.cpp model/traced_chain.cpp model/traced_job.cpp model/traced_model.cpp
  readers/byteps.cpp readers/chrome_event.cpp readers/chrome_file.cpp readers/horovod.cpp
  readers/host_work.cpp readers/mending.cpp readers/nsight.cpp readers/nsys_csv.cpp
  readers/profile.cpp readers/pytorch.cpp readers/trace_file.cpp readers/trace_source.cpp
  readers/xla.cpp reports/answer.cpp reports/changes.cpp reports/collectives.cpp
  reports/conclusions.cpp reports/devices.cpp reports/kernels.cpp reports/model.cpp reports/page.cpp
  reports/steps.cpp reports/timelines.cpp
  USES commands frameworks page
  PRIVATE simdjson::simdjson SQLite::SQLite3 ZLIB::ZLIB)

# Every byte of a trace passes through these, and -O2 does not vectorise their loops.
set_source_files_properties(readers/chrome_event.cpp readers/chrome_file.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
