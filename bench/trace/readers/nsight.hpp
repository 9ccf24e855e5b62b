#pragma once

#include <filesystem>

#include "bench/trace/events/gpu_trace.hpp"

namespace overlap {

/// Reads the SQLite export of a Nsight Systems report. Throws InputError, or NotATrace.
GpuTrace read_nsight(const std::filesystem::path& path, Detail detail);

}  // namespace overlap
