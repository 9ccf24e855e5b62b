add_layer(predict
  command.cpp link.cpp prediction.cpp profile.cpp report.cpp sources.cpp
  spread_step.cpp words.cpp
  USES frameworks nccl_tests results)
