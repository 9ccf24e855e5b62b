#pragma once

#include <map>
#include <string>

namespace overlap {

/// What a rank that is a Python interpreter hands to the worker.
struct PythonRank {
  const void* functions;  // an overlap_bench_functions, for every Python kernel
  int (*capture)(void*);  // makes later launches of an overlap_bench_kernel those of a CUDA graph
  const char* versions;   // "python=3.12.1,torch=2.8.0"
};

/// What a rank needs to run the user's own kernels.
struct UserCode {
  std::map<std::string, std::string> files;  // each path as it was typed, and where that is
  const PythonRank* python = nullptr;
  int rank = 0;
  int ranks = 1;
};

}  // namespace overlap
