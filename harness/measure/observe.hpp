#pragma once

#include "harness/figures/timeline.hpp"
#include "harness/measure/runner.hpp"

namespace overlap {

/// A run with an event after every launch, and the kernels that the profiler saw in it.
struct ProfiledRun {
  Timeline timeline;
  std::vector<KernelRecord> kernels;
};

/// Without its namespaces, template arguments and parameters.
std::string short_kernel_name(const std::string& mangled);

/// Runs the program with the profiler on.
/// All ranks call this together, and all get the same result.
Observed observe(const Runner& runner, const Case& item, const Program& beside);

/// Adds what NCCL's log says of one collective. Likewise together.
void observe_nccl(const Runner& runner, const Case& item, const Transfer& transfer,
                  Observed& observed);

/// The leader's count of NCCL's channels, or 0. All ranks call this together.
int agreed_channels(const RankContext& context);

/// Those that any rank's collectives have used. All ranks call this together.
std::vector<std::string> transports_of_all(const RankContext& context);

}  // namespace overlap
