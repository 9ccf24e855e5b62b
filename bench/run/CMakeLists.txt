add_layer(run command.cpp conclusion.cpp ranking.cpp report.cpp series_table.cpp USES session)
add_layer(run_worker measure.cpp USES run session_worker)
