add_layer(results
  chrome_trace.cpp google_benchmark.cpp heading.cpp manifest.cpp reported_run.cpp
  result_folder.cpp row.cpp saved_run.cpp summary_table.cpp
  USES model output
  PRIVATE benchmark::benchmark)
