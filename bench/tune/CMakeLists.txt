add_layer(tune
  advice.cpp candidates.cpp command.cpp memory.cpp race.cpp report.cpp tuning.cpp
  USES frameworks run)
add_layer(tune_worker
  layer_work.cpp measure.cpp replay.cpp search.cpp step_buffers.cpp step_schedule.cpp
  USES session_worker tune)
