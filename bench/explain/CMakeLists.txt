add_layer(explain
  causes.cpp command.cpp layers.cpp remedies.cpp remedy_report.cpp report.cpp stand_ins.cpp
  symptoms.cpp words.cpp
  USES run)
add_layer(explain_worker measure.cpp USES explain run_worker)
