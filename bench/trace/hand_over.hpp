#pragma once

#include "bench/trace/kernel_slowdown.hpp"

namespace overlap {

/// The `explain` command that sets the kernel beside the collective that it met. Empty where we
/// have no kernel like it.
std::string reproducing_command(const KernelSlowdown& row);

/// What that command runs, and where it departs from the job.
std::string reproduction_text(const KernelSlowdown& row);

}  // namespace overlap
