#pragma once

#include "bench/trace/gpu_trace.hpp"

namespace overlap {

/// Leaves out what has lost its time, and devices without kernels; sorts the kernels by start, and
/// clips those that overran their stream. Notes each. Throws InputError where a stream holds the
/// kernels of several processes.
void mend_times(GpuTrace& trace);

}  // namespace overlap
