#pragma once

#include "harness/backend/workload.hpp"
#include "harness/ranks/group.hpp"

namespace overlap {

using LoadBackend = LoadedBackend (*)(const Group&, const UserCode&);

/// The whole life of a rank. `arguments` is what the front program passes: --plan PATH.
int worker_main(const std::vector<std::string>& arguments, LoadBackend load_backend,
                const PythonRank* python = nullptr);

}  // namespace overlap

/// What python_rank.py calls in place of main(), having loaded the worker as a library.
extern "C" int overlap_bench_worker(const char* plan_path, const overlap::PythonRank* python);
