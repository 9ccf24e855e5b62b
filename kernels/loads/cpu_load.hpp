#pragma once

#include "harness/backend/backend.hpp"
#include "harness/backend/workload.hpp"

namespace overlap {

/// Threads that spin while a run lasts. It achieves their CPU time over the time that passed, in
/// cores.
std::unique_ptr<Load> make_cpu_load(const Backend& backend, const LoadSpec& spec);

}  // namespace overlap
