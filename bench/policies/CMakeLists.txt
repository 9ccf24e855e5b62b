add_layer(policies
  assumed_pace.cpp buckets.cpp command.cpp cycle.cpp frameworks.cpp pack.cpp partition.cpp
  report.cpp
  USES config)

file(GLOB frameworks CONFIGURE_DEPENDS frameworks/*.cpp)
add_layer(frameworks ${frameworks} REGISTERS USES policies)
