add_layer(model
  axes.cpp case_names.cpp collectives.cpp compute_spec.cpp contest.cpp data_type.cpp factors.cpp
  figures.cpp ignored_settings.cpp json.cpp knobs.cpp launches.cpp load_spec.cpp machine.cpp
  policy_spec.cpp ranking.cpp sample.cpp secrets.cpp summary.cpp variables.cpp
  USES base output
  PRIVATE Eigen3::Eigen)
