# MPI and hwloc, which both back ends need. Sets OVERLAP_HAS_RANKS, and lists in OVERLAP_RANKS_LACK
# which of them is missing.

set(required "")
if(OVERLAP_TESTS OR (OVERLAP_HOST AND NOT OVERLAP_HOST STREQUAL AUTO))
  set(required REQUIRED)
endif()

# conda's pkg-config file for hwloc needs development packages that its library does not.
find_path(HWLOC_INCLUDE_DIR hwloc.h ${required})
find_library(HWLOC_LIBRARY hwloc ${required})
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI ${required} COMPONENTS CXX)

set(OVERLAP_RANKS_LACK "")
if(NOT MPI_CXX_FOUND)
  list(APPEND OVERLAP_RANKS_LACK "MPI (libopenmpi-dev)")
endif()
if(NOT HWLOC_INCLUDE_DIR OR NOT HWLOC_LIBRARY)
  list(APPEND OVERLAP_RANKS_LACK "hwloc (libhwloc-dev)")
endif()
if(OVERLAP_RANKS_LACK)
  list(JOIN OVERLAP_RANKS_LACK " and " missing)
  message(STATUS "Leaving out what measures: it needs ${missing}")
  set(OVERLAP_HAS_RANKS OFF)
  set(MPIEXEC_EXECUTABLE mpiexec)
  # The layers that name these are then in no program, and are not built.
  foreach(target hwloc::hwloc MPI::MPI_CXX)
    if(NOT TARGET ${target})
      add_library(${target} INTERFACE IMPORTED)
    endif()
  endforeach()
  return()
endif()
set(OVERLAP_HAS_RANKS ON)

add_library(hwloc::hwloc UNKNOWN IMPORTED)
set_target_properties(hwloc::hwloc PROPERTIES
  IMPORTED_LOCATION "${HWLOC_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${HWLOC_INCLUDE_DIR}")

include(CheckCXXSymbolExists)
include(CMakePushCheckState)
cmake_push_check_state()
set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_CXX)
check_cxx_symbol_exists(OPEN_MPI mpi.h OVERLAP_OPEN_MPI)
cmake_pop_check_state()

if(SKBUILD)
  # pip deletes the MPI that it built with. A path to it would be one that anyone could fill again.
  set(MPIEXEC_EXECUTABLE mpiexec)
  cmake_path(GET MPI_mpi_LIBRARY PARENT_PATH mpi_folder)
  set_target_properties(MPI::MPI_CXX PROPERTIES INTERFACE_LINK_OPTIONS "-L${mpi_folder}")
  list(APPEND CMAKE_PLATFORM_IMPLICIT_LINK_DIRECTORIES "${mpi_folder}")
elseif(OVERLAP_OPEN_MPI AND EXISTS "${MPIEXEC_EXECUTABLE}.openmpi")
  # On Debian, plain mpiexec belongs to whichever MPI the administrator prefers.
  string(APPEND MPIEXEC_EXECUTABLE .openmpi)
endif()
