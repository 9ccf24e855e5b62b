add_layer(output
  console.cpp json.cpp junit.cpp markdown.cpp report.cpp table.cpp terminal.cpp
  USES base)
