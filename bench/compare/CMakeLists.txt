add_layer(compare
  across.cpp command.cpp compare_case.cpp compare_metric.cpp comparison.cpp gate.cpp logs.cpp
  recorded_run.cpp report.cpp summary.cpp
  USES nccl_tests report)
