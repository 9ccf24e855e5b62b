add_layer(model
  axes.cpp case_names.cpp collectives.cpp compute_spec.cpp data_type.cpp figures.cpp json.cpp
  knobs.cpp load_spec.cpp machine.cpp policy_spec.cpp sample.cpp summary.cpp variables.cpp
  USES base output
  PRIVATE Eigen3::Eigen)
