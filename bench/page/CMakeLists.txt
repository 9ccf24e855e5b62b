include(EmbedPage)
embed_page("${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}/html_page.cpp")
add_layer(page page_file.cpp "${CMAKE_CURRENT_BINARY_DIR}/html_page.cpp" USES output)
