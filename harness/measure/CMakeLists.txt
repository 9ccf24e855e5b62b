add_layer(measure
  agreement.cpp arm_schedule.cpp calibration.cpp executor.cpp kernel_records.cpp observe.cpp
  rank_waits.cpp read_timeline.cpp reduce_round.cpp runner.cpp schedule.cpp series.cpp
  stopping.cpp trial.cpp
  USES backend)
