#pragma once

#include "harness/backend/workload.hpp"

namespace overlap {

/// Threads that spin on the rank's cores while a run lasts. It achieves their CPU time over the
/// time that passed, in cores.
std::unique_ptr<Load> make_cpu_load(int threads);

}  // namespace overlap
