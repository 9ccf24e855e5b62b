add_layer(policies
  assumed_pace.cpp bucket_step.cpp buckets.cpp command.cpp cycle.cpp frameworks.cpp pack.cpp
  partition.cpp report.cpp sharded_step.cpp simulate.cpp step.cpp step_writer.cpp units.cpp
  USES config)

file(GLOB frameworks CONFIGURE_DEPENDS frameworks/*.cpp)
add_layer(frameworks ${frameworks} REGISTERS USES policies)
