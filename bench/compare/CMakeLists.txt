add_layer(compare
  case_matching.cpp command.cpp compare_case.cpp compare_metric.cpp comparison.cpp
  comparison_warnings.cpp recorded_run.cpp report.cpp with_logs.cpp
  USES nccl_tests report)
