add_layer(base
  csv.cpp files.cpp json.cpp memory_limits.cpp statistics.cpp text.cpp units.cpp
  PRIVATE fccp::fccp)
target_link_libraries(overlap_base PUBLIC nlohmann_json::nlohmann_json)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)  # csv.h shortens file names on purpose
  set_source_files_properties(csv.cpp PROPERTIES COMPILE_OPTIONS -Wno-stringop-truncation)
endif()
