add_layer(run command.cpp overview.cpp report.cpp scaling_report.cpp slowdown_matrix.cpp USES advice session)
add_layer(run_worker measure.cpp USES run session_worker)
