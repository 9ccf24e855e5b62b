#pragma once

#include "harness/backend/workload.hpp"

namespace overlap {

/// How many copies of a kernel's tensors must take turns for each to leave the cache between uses.
std::size_t copies_for_cold_cache(Bytes footprint, Bytes cache_bytes);

/// A workload whose every call finds its tensors out of the cache. Taking turns adds no work to the
/// stream, where a flush between calls would count in the run's time. Throws Unsupported.
std::unique_ptr<Workload> make_cold_workload(const Kernels& kernels, const ComputeSpec& spec,
                                             const KernelOptions& options, Bytes cache_bytes);

}  // namespace overlap
