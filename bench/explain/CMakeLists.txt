add_layer(explain
  causes.cpp command.cpp layers.cpp remedies.cpp report.cpp sentences.cpp synthetic_loads.cpp
  USES advice session)
add_layer(explain_worker measure.cpp USES explain run_worker)
