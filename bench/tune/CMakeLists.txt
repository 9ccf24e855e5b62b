add_layer(tune
  advice.cpp candidates.cpp command.cpp memory.cpp report.cpp tuning.cpp
  USES frameworks run)
add_layer(tune_worker measure.cpp USES session_worker tune)
