# Everything but NVIDIA's libraries. Sets OVERLAP_HAS_HOST.

find_package(Threads REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
include(SmallLibraries)
include(Ranks)

set(OVERLAP_HAS_HOST OFF)
if(OVERLAP_HOST AND OVERLAP_HAS_RANKS)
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
