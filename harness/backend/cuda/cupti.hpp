#pragma once

#include <vector>

#include "harness/figures/timeline.hpp"

// CUPTI is loaded at run time. Where it is missing or in use by a profiler, nothing is recorded.
namespace overlap {

void start_recording_kernels();
/// Those that have ended since the last call, in order of starting. Call it on an idle device.
std::vector<KernelRecord> take_kernel_records();
void stop_recording_kernels();

}  // namespace overlap
