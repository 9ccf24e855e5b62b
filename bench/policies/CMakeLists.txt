add_layer(policies
  buckets.cpp cycle.cpp frameworks.cpp pack.cpp partition.cpp paste.cpp report.cpp
  USES config)
