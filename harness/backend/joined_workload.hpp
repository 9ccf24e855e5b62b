#pragma once

#include "harness/backend/workload.hpp"

namespace overlap {

/// The kernel of `spec`, or its kernels one after another as one call. May throw Unsupported.
std::unique_ptr<Workload> make_call(const Kernels& kernels, const ComputeSpec& spec,
                                    const KernelOptions& options);

}  // namespace overlap
