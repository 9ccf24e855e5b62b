#pragma once

#include "harness/measure/arm_runner.hpp"

namespace overlap {

/// Runs a little of the work with the profiler on.
/// All ranks call this together, and all get the same result.
Observed observe(const RankContext& context, ArmRunner& runner, const Work& work);

/// Adds what NCCL's log says of the work's first message. Likewise together.
void observe_nccl(const RankContext& context, ArmRunner& runner, const Case& item, const Work& work,
                  Observed& observed);

/// The leader's count of NCCL's channels, or 0. All ranks call this together.
int agreed_channels(const RankContext& context);

/// Those that any rank's collectives have used. All ranks call this together.
std::vector<std::string> transports_of_all(const RankContext& context);

}  // namespace overlap
