add_layer(predict
  command.cpp prediction.cpp profile.cpp report.cpp sources.cpp
  USES frameworks nccl_tests results)
