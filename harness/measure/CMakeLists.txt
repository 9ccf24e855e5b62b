add_layer(measure
  agreement.cpp arm_runner.cpp arm_schedule.cpp calibration.cpp kernel_records.cpp observe.cpp
  other_load.cpp rank_waits.cpp read_timeline.cpp reduce_round.cpp schedule.cpp schedule_runner.cpp
  series.cpp stopping.cpp sustain.cpp trial.cpp
  USES backend contest)
