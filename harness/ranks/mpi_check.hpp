#pragma once

#include <fmt/format.h>
#include <mpi.h>

#include <array>

#include "harness/base/errors.hpp"
#include "harness/ranks/watchdog.hpp"

namespace overlap {

inline void check_mpi(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw RunError(fmt::format("{} failed: {}", call, text.data()));
}

}  // namespace overlap

#define OVERLAP_MPI(function, ...) \
  ::overlap::check_mpi((::overlap::LibraryCall(#function), function(__VA_ARGS__)), #function)
