#pragma once

#include "bench/trace/events/gpu_trace.hpp"
#include "bench/trace/readers/trace_source.hpp"

namespace overlap {

/// Whether a file that starts so is the output of `nsys stats`, of any report.
bool is_nsys_stats(std::string_view start);

/// Reads its report cuda_gpu_trace. `text` is what has been read already. Throws InputError, or
/// NotATrace for its other reports.
GpuTrace read_nsys_csv(TraceSource& source, std::string text);

}  // namespace overlap
