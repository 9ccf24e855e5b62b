cmake_minimum_required(VERSION 3.22)
project(overlap-bench VERSION 0.1.0 LANGUAGES C CXX)

set(OVERLAP_CUDA AUTO CACHE STRING "Build the cuda back end: ON, OFF or AUTO")
set(OVERLAP_HOST AUTO CACHE STRING "Build the host back end: ON, OFF or AUTO")
option(OVERLAP_TESTS "Build the tests" OFF)
option(OVERLAP_WERROR "Treat compiler warnings as errors" OFF)
option(OVERLAP_COVERAGE "Count the lines that run in the CUDA code" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")

include(Notices)
include(Dependencies)
include(CudaBackend)
if(NOT OVERLAP_HAS_CUDA AND NOT OVERLAP_HAS_HOST)
  message(STATUS "Leaving out every back end: trace, report, compare, predict and buckets need none")
endif()
message(STATUS "Back ends: cuda ${OVERLAP_HAS_CUDA}, host ${OVERLAP_HAS_HOST}")

add_library(overlap_options INTERFACE)
target_compile_definitions(overlap_options INTERFACE OVERLAP_VERSION="${PROJECT_VERSION}")
set(warnings -Wall -Wextra -Wshadow -Wconversion -Wsign-conversion -Wno-missing-field-initializers)
if(OVERLAP_WERROR)
  list(APPEND warnings -Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  list(APPEND warnings -Wno-restrict)  # GCC bug 105329: false alarms on "text" + std::string
endif()
target_compile_options(overlap_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${warnings};-pthread>")
# The workers are libraries too. Programs get the same flag, since they share precompiled headers.
target_compile_options(overlap_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-fPIC;-fno-semantic-interposition>" "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fPIC>")
# RUNPATH rather than RPATH, so that LD_LIBRARY_PATH can choose another NCCL or cuDNN.
target_link_options(overlap_options INTERFACE LINKER:--enable-new-dtags LINKER:--as-needed)
target_link_libraries(overlap_options INTERFACE fmt::fmt Threads::Threads)

include(Sanitizers)
include(BuildSpeed)
include(Layers)

add_subdirectory(harness)
add_subdirectory(kernels)
add_subdirectory(bench)
include(Install)

if(OVERLAP_COVERAGE AND OVERLAP_HAS_CUDA)
  foreach(target overlap_backend_cuda overlap_kernels_cuda overlap-bench-cuda overlap-bench-bare-cuda)
    build_unoptimised(${target})
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:--coverage>")
    target_link_options(${target} PUBLIC --coverage)
  endforeach()
endif()

if(OVERLAP_TESTS)
  enable_testing()
  add_subdirectory(tests)
elseif(OVERLAP_HAS_CUDA)
  add_subdirectory(tests/virtual_gpu EXCLUDE_FROM_ALL)  # scripts/check-wheel tries each wheel on it
endif()
