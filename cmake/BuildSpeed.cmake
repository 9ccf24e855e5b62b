# What keeps builds short: precompiled headers, one object a layer, and ccache where it is asked for.

# The files of a layer mostly instantiate the same templates. Their private names must differ.
option(OVERLAP_UNITY "Compile each layer as one file" ON)

option(OVERLAP_CCACHE "Compile through ccache, if it is installed" OFF)
find_program(CCACHE ccache)
if(OVERLAP_CCACHE AND CCACHE)
  # With relative paths, every checkout shares the user's one cache. The sloppiness is what ccache's
  # manual requires for precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_NOHASHDIR=1
    CCACHE_DEPEND=1 CCACHE_SLOPPINESS=pch_defines,time_macros "${CCACHE}")
endif()

# Makes a target for REUSE_FROM: the standard library, fmt and the headers given. GCC takes it only
# for files with the same options, so each set of options needs its own.
function(add_precompiled_header name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  target_link_libraries(${name} PRIVATE overlap_options)
  foreach(header algorithm array atomic bit charconv chrono cmath condition_variable deque filesystem
      fmt/format.h fstream functional list map memory mutex numeric optional random set span sstream string
      thread variant vector ${ARGN})
    target_precompile_headers(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
endfunction()

add_precompiled_header(overlap_pch)
add_precompiled_header(overlap_unoptimised_pch)
target_compile_options(overlap_unoptimised_pch PRIVATE -O0)

function(build_unoptimised target)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O0>")
  target_precompile_headers(${target} REUSE_FROM overlap_unoptimised_pch)
endfunction()
