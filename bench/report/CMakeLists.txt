add_layer(report
  command.cpp fleet.cpp fleet_logs.cpp fleet_report.cpp folder_reports.cpp
  USES explain nccl_tests run tune)
