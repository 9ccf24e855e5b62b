add_layer(results
  case_row.cpp chrome_trace.cpp google_benchmark.cpp heading.cpp manifest.cpp parts.cpp
  reported_run.cpp result_folder.cpp saved_run.cpp summary_table.cpp
  USES contest page
  PRIVATE benchmark::benchmark ZLIB::ZLIB)
