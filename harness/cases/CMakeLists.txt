add_layer(cases
  axes.cpp case_names.cpp collectives.cpp compute_spec.cpp data_type.cpp knobs.cpp load_spec.cpp
  machine.cpp program.cpp scheme.cpp secrets.cpp variables.cpp
  USES base
  PRIVATE Eigen3::Eigen)
