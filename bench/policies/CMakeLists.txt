add_layer(policies
  bucket_step.cpp buckets.cpp command.cpp frameworks.cpp mechanism.cpp sharding.cpp simulate.cpp
  step.cpp
  USES commands)

file(GLOB frameworks CONFIGURE_DEPENDS frameworks/*.cpp)
add_layer(frameworks ${frameworks} REGISTERS USES policies)
