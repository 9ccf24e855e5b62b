#pragma once

#include "bench/trace/events/gpu_trace.hpp"
#include "harness/cases/compute_spec.hpp"

namespace overlap {

/// One of our kernels, in the place of a traced operator.
struct Replica {
  ComputeSpec kernel;
  bool is_same_work = true;     // and otherwise only the nearest that we have
  std::string difference = {};  // in words, where there is any
};

/// The operator around a kernel that is a batch norm's or convolution's backward pass, or a matrix
/// product. Null where there is none.
const Operator* replayable_operator(const GpuTrace& trace, const Kernel& kernel);

/// For such an operator with the kernels that it launched, where its shapes allow.
std::optional<Replica> replica_of(const GpuTrace& trace, const Operator& op,
                                  const std::vector<const Kernel*>& kernels);

/// For any other operator that streams through its tensors.
std::optional<Replica> memory_bound_replica(const GpuTrace& trace, const Operator& op,
                                            const Kernel& kernel);

}  // namespace overlap
