add_layer(config
  command_line.cpp completion.cpp config_file.cpp csv_config.cpp csv_table.cpp expand.cpp
  man_page.cpp model_file.cpp
  number_style.cpp product.cpp request.cpp settings.cpp shipped_files.cpp sum_rows.cpp
  toml_config.cpp
  USES contest
  PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus)
