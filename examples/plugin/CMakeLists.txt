# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
# PREFIX is where overlap-bench is installed; from a checkout, its kernels/plugin folder.
cmake_minimum_required(VERSION 3.22)
project(triad LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_path(OVERLAP_BENCH_INCLUDE_DIR overlap_bench_plugin.h REQUIRED)
include_directories("${OVERLAP_BENCH_INCLUDE_DIR}")

add_library(triad MODULE triad.c)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # By default an A100 or H100 gets only PTX, which a driver older than the toolkit refuses.
    # Unlike "native", this also builds on a login node. CMake knows the word only from 3.23.
    set(CMAKE_CUDA_ARCHITECTURES OFF)
    add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-arch=all-major>)
  endif()
  enable_language(CUDA)
  add_library(triad-cuda MODULE cuda/triad.cu)
endif()
