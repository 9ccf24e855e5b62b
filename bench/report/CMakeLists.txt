add_layer(report
  command.cpp fleet.cpp fleet_folders.cpp fleet_logs.cpp fleet_report.cpp kinds.cpp page.cpp
  USES explain nccl_tests run tune)
