include(EmbedPage)
embed_page("${CMAKE_CURRENT_SOURCE_DIR}/html" "${CMAKE_CURRENT_BINARY_DIR}/html_page.cpp")

add_layer(output
  console.cpp page.cpp table.cpp text_table.cpp "${CMAKE_CURRENT_BINARY_DIR}/html_page.cpp"
  USES base)
