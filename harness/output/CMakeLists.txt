include(EmbedPage)
embed_page("${CMAKE_CURRENT_SOURCE_DIR}/html" "${CMAKE_CURRENT_BINARY_DIR}/html_page.cpp")

add_layer(output
  cell.cpp console.cpp csv.cpp json.cpp junit.cpp markdown.cpp render.cpp report.cpp table.cpp
  terminal.cpp value.cpp "${CMAKE_CURRENT_BINARY_DIR}/html_page.cpp"
  USES base)
