add_layer(config
  command_line.cpp config_file.cpp csv_config.cpp csv_table.cpp help.cpp model_file.cpp
  settings.cpp shell_help.cpp shipped_files.cpp sweeps.cpp
  USES contest
  PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus)
