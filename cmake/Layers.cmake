# The layers are the link graph. A target sees the headers of its own folder and of the targets that
# it USES, and no others; and it can use only those that were added before it.

# Includes are paths from the root, so each folder gets a root that holds nothing but itself.
function(make_include_root result)
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  cmake_path(GET folder FILENAME name)
  cmake_path(GET folder PARENT_PATH parent)
  set(root "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${root}/${parent}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${root}/${folder}" SYMBOLIC)
  set(${result} "${root}" PARENT_SCOPE)
endfunction()

function(join_layers target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  make_include_root(root)
  target_include_directories(${target} PUBLIC "${root}")

  foreach(layer IN LISTS arg_USES)
    if(NOT TARGET overlap::${layer})
      message(FATAL_ERROR "${target} cannot use ${layer}, which is not a layer below it")
    endif()
    target_link_libraries(${target} PUBLIC overlap::${layer})
  endforeach()
  target_link_libraries(${target} PUBLIC overlap_options PRIVATE ${arg_PRIVATE})
  target_precompile_headers(${target} REUSE_FROM overlap_pch)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${OVERLAP_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# add_layer(NAME SOURCE... [REGISTERS] [USES LAYER...] [PRIVATE LIBRARY...]) makes overlap::NAME.
# REGISTERS puts every file into the programs, even one that only registers something.
# A layer is built only for a program that uses it.
function(add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "REGISTERS" "" "USES;PRIVATE")
  if(arg_REGISTERS)
    add_library(overlap_${name} OBJECT EXCLUDE_FROM_ALL ${arg_UNPARSED_ARGUMENTS})
    add_library(whole_${name} INTERFACE)
    target_link_libraries(whole_${name} INTERFACE overlap_${name} $<TARGET_OBJECTS:overlap_${name}>)
    add_library(overlap::${name} ALIAS whole_${name})
  else()
    add_library(overlap_${name} EXCLUDE_FROM_ALL ${arg_UNPARSED_ARGUMENTS})
    add_library(overlap::${name} ALIAS overlap_${name})
  endif()
  join_layers(overlap_${name} USES ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

# The same for a folder of headers, which uses one layer.
function(add_headers name USES layer)
  make_include_root(root)
  add_library(overlap_${name} INTERFACE)
  target_include_directories(overlap_${name} INTERFACE "${root}")
  target_link_libraries(overlap_${name} INTERFACE overlap::${layer})
  add_library(overlap::${name} ALIAS overlap_${name})
endfunction()

# The same for a program.
function(add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  join_layers(${name} USES ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()
