add_layer(measure
  agreement.cpp calibration.cpp heats.cpp kernel_records.cpp observe.cpp other_load.cpp race.cpp
  rank_waits.cpp reduce_round.cpp runner.cpp schedule.cpp sustain.cpp trial.cpp workspace.cpp
  USES backend contest)
