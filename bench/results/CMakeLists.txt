add_layer(results
  chrome_trace.cpp google_benchmark.cpp manifest.cpp reported_run.cpp result_folder.cpp
  saved_run.cpp summary_table.cpp
  USES contest page
  PRIVATE benchmark::benchmark ZLIB::ZLIB)
