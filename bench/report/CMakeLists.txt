add_layer(report
  command.cpp fleet.cpp fleet_logs.cpp fleet_report.cpp folder_page.cpp folder_reports.cpp
  page_timelines.cpp page_title.cpp
  USES explain nccl_tests run tune)
