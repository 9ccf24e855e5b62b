include(EmbedPage)
embed_page("${CMAKE_CURRENT_SOURCE_DIR}/html" "${CMAKE_CURRENT_BINARY_DIR}/html_page.cpp")

add_layer(output
  cell.cpp console.cpp csv.cpp json.cpp junit.cpp markdown.cpp page_file.cpp render.cpp
  report.cpp screen.cpp table.cpp terminal.cpp text_table.cpp value.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/html_page.cpp"
  USES base)
