# The layers are the link graph. A target sees the headers of its own folder and of the targets that
# it USES, and no others; and it can use only those that were added before it.

function(join_layers target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  # Includes are paths from the root, so each folder gets a root that holds nothing but itself.
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  cmake_path(GET folder FILENAME name)
  cmake_path(GET folder PARENT_PATH parent)
  set(root "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${root}/${parent}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${root}/${folder}" SYMBOLIC)
  target_include_directories(${target} PUBLIC "${root}")

  foreach(layer IN LISTS arg_USES)
    if(NOT TARGET overlap::${layer})
      message(FATAL_ERROR "${target} cannot use ${layer}, which is not a layer below it")
    endif()
    target_link_libraries(${target} PUBLIC overlap::${layer})
  endforeach()
  target_link_libraries(${target} PUBLIC overlap_options PRIVATE ${arg_PRIVATE})
  target_precompile_headers(${target} REUSE_FROM overlap_pch)
endfunction()

# add_layer(NAME SOURCE... [USES LAYER...] [PRIVATE LIBRARY...]) makes overlap::NAME.
function(add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  add_library(overlap_${name} ${arg_UNPARSED_ARGUMENTS})
  join_layers(overlap_${name} USES ${arg_USES} PRIVATE ${arg_PRIVATE})
  add_library(overlap::${name} ALIAS overlap_${name})
endfunction()

# The same for a program.
function(add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  join_layers(${name} USES ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()
