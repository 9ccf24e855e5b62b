# Everything but NVIDIA's libraries. Sets OVERLAP_HAS_HOST.

find_package(Threads REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
include(SmallLibraries)

# conda's pkg-config file for hwloc needs development packages that its library does not.
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
find_library(HWLOC_LIBRARY hwloc REQUIRED)
add_library(hwloc::hwloc UNKNOWN IMPORTED)
set_target_properties(hwloc::hwloc PROPERTIES
  IMPORTED_LOCATION "${HWLOC_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${HWLOC_INCLUDE_DIR}")

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
include(CheckCXXSymbolExists)
include(CMakePushCheckState)
cmake_push_check_state()
set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_CXX)
check_cxx_symbol_exists(OPEN_MPI mpi.h OVERLAP_OPEN_MPI)
cmake_pop_check_state()

# On Debian, plain mpiexec belongs to whichever MPI the administrator prefers.
if(OVERLAP_OPEN_MPI AND EXISTS "${MPIEXEC_EXECUTABLE}.openmpi")
  string(APPEND MPIEXEC_EXECUTABLE .openmpi)
endif()

set(OVERLAP_HAS_HOST OFF)
if(OVERLAP_HOST)
  # Debian's CMake package for oneDNN demands OpenCL, which the CPU engine does not use.
  find_path(ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
  find_library(ONEDNN_LIBRARY dnnl)
  find_package(OpenMP COMPONENTS CXX)
  if(ONEDNN_INCLUDE_DIR AND ONEDNN_LIBRARY AND OpenMP_CXX_FOUND)
    add_library(oneDNN::oneDNN UNKNOWN IMPORTED)
    set_target_properties(oneDNN::oneDNN PROPERTIES
      IMPORTED_LOCATION "${ONEDNN_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${ONEDNN_INCLUDE_DIR}")
    set(OVERLAP_HAS_HOST ON)
  elseif(NOT OVERLAP_HOST STREQUAL AUTO)
    message(FATAL_ERROR "The host back end needs oneDNN (libdnnl-dev) and OpenMP")
  endif()
endif()
