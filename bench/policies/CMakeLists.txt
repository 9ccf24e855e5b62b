add_layer(policies
  assumed_pace.cpp buckets.cpp cycle.cpp frameworks.cpp pack.cpp partition.cpp paste.cpp
  report.cpp
  USES config)
