#pragma once

#include "harness/figures/timeline.hpp"

namespace overlap {

/// A detailed run, and the kernels that the profiler saw in it.
struct ProfiledRun {
  Timeline timeline;
  std::vector<KernelRecord> kernels;
};

/// From a run of the collectives alone, and one beside compute.
Observed read_kernel_records(const ProfiledRun& alone, const ProfiledRun& beside);

/// Without its namespaces, template arguments and parameters.
std::string short_kernel_name(const std::string& mangled);

}  // namespace overlap
