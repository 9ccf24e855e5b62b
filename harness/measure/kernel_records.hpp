#pragma once

#include "harness/model/timeline.hpp"

namespace overlap::inline measure {

/// A stamped run, and the kernels that the profiler saw in it.
struct RecordedArm {
  Timeline timeline;
  std::vector<KernelRecord> kernels;
};

/// From a run of the collectives alone, and one beside compute.
Observed read_kernel_records(const RecordedArm& alone, const RecordedArm& beside);

/// Without its namespaces, template arguments and parameters.
std::string short_kernel_name(const std::string& mangled);

}  // namespace overlap::inline measure
