add_layer(compare
  across.cpp between_logs.cpp between_starts.cpp case_matching.cpp command.cpp compare_case.cpp
  compare_metric.cpp comparison.cpp comparison_warnings.cpp each_count.cpp gate.cpp
  recorded_run.cpp report.cpp with_logs.cpp
  USES nccl_tests report)
