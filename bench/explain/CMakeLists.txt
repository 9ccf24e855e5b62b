add_layer(explain
  causes.cpp command.cpp remedies.cpp report.cpp stand_ins.cpp symptoms.cpp words.cpp
  USES run)
add_layer(explain_worker measure.cpp USES explain session_worker)
