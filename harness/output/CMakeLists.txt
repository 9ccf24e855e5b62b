add_layer(output
  cell.cpp console.cpp csv.cpp json.cpp junit.cpp markdown.cpp render.cpp report.cpp screen.cpp
  table.cpp terminal.cpp text_table.cpp value.cpp
  USES base)
