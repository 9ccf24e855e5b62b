# The small libraries: the system's copy, or else the release that Debian 12 has.

include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# Makes `target` from a download, unless the system has provided it. The libraries' own CMake files
# are not run: they would add their tests, -Werror and install rules to ours. `header` is any of its own.
function(fetch_if_missing name target header)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "HEADERS" "SOURCES;DEFINE;FROM")
  if(TARGET ${target})
    get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
    find_file(found ${header} HINTS ${folders} NO_CACHE REQUIRED)
    add_notice_for("${found}")
    return()
  endif()
  string(TOUPPER ${name} upper)
  message(STATUS "Fetching ${name}, which is not installed (offline, set FETCHCONTENT_SOURCE_DIR_${upper})")
  FetchContent_Declare(${name} ${arg_FROM} SOURCE_SUBDIR no-cmake)
  FetchContent_MakeAvailable(${name})
  set(folder "${${name}_SOURCE_DIR}")
  add_notice_for("${folder}/${arg_HEADERS}/${header}")
  if(arg_SOURCES)
    file(GLOB sources "${folder}/${arg_SOURCES}")
    list(FILTER sources EXCLUDE REGEX "_main\\.cc$")
    add_library(fetched_${name} STATIC EXCLUDE_FROM_ALL ${sources})
    set_target_properties(fetched_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_link_libraries(fetched_${name} PUBLIC Threads::Threads)
    set(scope PUBLIC)
  else()
    add_library(fetched_${name} INTERFACE)
    set(scope INTERFACE)
  endif()
  target_include_directories(fetched_${name} SYSTEM ${scope} "${folder}/${arg_HEADERS}")
  target_compile_definitions(fetched_${name} ${scope} ${arg_DEFINE})
  add_library(${target} ALIAS fetched_${name})
endfunction()

find_package(benchmark 1.6.1 QUIET)
fetch_if_missing(benchmark benchmark::benchmark benchmark/benchmark.h HEADERS include SOURCES src/*.cc
  DEFINE BENCHMARK_STATIC_DEFINE
  FROM URL https://github.com/google/benchmark/archive/refs/tags/v1.7.1.tar.gz
  URL_HASH SHA256=6430e4092653380d9dc4ccb45a1e2dc9259d581f4866dc0759713126056bc1d7)

find_package(CLI11 2.1 QUIET)
fetch_if_missing(cli11 CLI11::CLI11 CLI/CLI.hpp HEADERS include
  FROM URL https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.1.2.tar.gz
  URL_HASH SHA256=26291377e892ba0e5b4972cdfd4a2ab3bf53af8dac1f4ea8fe0d1376b625c8cb)

find_package(Eigen3 QUIET NO_MODULE)
fetch_if_missing(eigen Eigen3::Eigen Eigen/Core HEADERS .
  FROM URL https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.bz2
  URL_HASH SHA256=b4c198460eba6f28d34894e3a5710998818515104d6e74e5cc331ce31e46e626)

find_package(fmt 9 QUIET)
fetch_if_missing(fmt fmt::fmt fmt/format.h HEADERS include SOURCES src/format.cc
  FROM URL https://github.com/fmtlib/fmt/archive/refs/tags/9.1.0.tar.gz
  URL_HASH SHA256=5dea48d1fcddc3ec571ce2058e13910a0d4a6bab4cc09a809d8b1dd1c88ae6f2)

find_package(nlohmann_json 3.10 QUIET)
fetch_if_missing(json nlohmann_json::nlohmann_json nlohmann/json.hpp HEADERS include
  FROM URL https://github.com/nlohmann/json/releases/download/v3.11.2/json.tar.xz
  URL_HASH SHA256=8c4b26bf4b422252e13f332bc5e388ec0ab5c3443d24399acb675e68278d341f)

find_package(simdjson QUIET)
fetch_if_missing(simdjson simdjson::simdjson simdjson.h HEADERS singleheader SOURCES singleheader/simdjson.cpp
  FROM URL https://github.com/simdjson/simdjson/archive/refs/tags/v3.0.1.tar.gz
  URL_HASH SHA256=156b1bc5eb0561b2bd166b46d191fd3d95a3e709cc63761477d3b7aec2b6e9ed)

find_package(tomlplusplus QUIET)
fetch_if_missing(tomlplusplus tomlplusplus::tomlplusplus toml++/toml.h HEADERS include
  FROM URL https://github.com/marzer/tomlplusplus/archive/refs/tags/v3.3.0.tar.gz
  URL_HASH SHA256=fc1a5eb410f3c67e90e5ad1264a1386d020067cfb01b633cc8c0441789aa6cf2)

# fast-cpp-csv-parser has no CMake package and no releases, and /usr/include/csv.h is another library's.
if(NOT CMAKE_DISABLE_FIND_PACKAGE_fccp)
  find_path(FCCP_INCLUDE_DIR csv.h PATH_SUFFIXES libfccp fast-cpp-csv-parser NO_CMAKE_SYSTEM_PATH)
  find_path(FCCP_INCLUDE_DIR csv.h PATHS /usr/include/libfccp /usr/local/include/libfccp NO_DEFAULT_PATH)
endif()
if(FCCP_INCLUDE_DIR)
  add_library(fccp::fccp INTERFACE IMPORTED)
  target_include_directories(fccp::fccp INTERFACE "${FCCP_INCLUDE_DIR}")
endif()
fetch_if_missing(fccp fccp::fccp csv.h HEADERS .
  FROM GIT_REPOSITORY https://github.com/ben-strasser/fast-cpp-csv-parser.git
  GIT_TAG 574a9fe4d323ba63416877a4a5fe59088d37aa34)
