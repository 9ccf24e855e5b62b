add_layer(run
  command.cpp conclusion.cpp decision.cpp details.cpp digest.cpp flag_advice.cpp headings.cpp
  matrix.cpp paste.cpp report.cpp scaling.cpp scaling_report.cpp topics.cpp
  USES session)
add_layer(run_worker measure.cpp USES run session_worker)
