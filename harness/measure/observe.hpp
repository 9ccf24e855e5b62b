#pragma once

#include "harness/measure/executor.hpp"

namespace overlap::inline measure {

/// Runs a little of the work with the profiler on.
/// All ranks call this together, and all get the same result.
Observed observe(const Bench& bench, Executor& executor, const Work& work);

/// Adds what NCCL's log says of the work's first message. Likewise together.
void observe_nccl(const Bench& bench, Executor& executor, const Case& item, const Work& work,
                  Observed& observed);

/// The leader's count of NCCL's channels, or 0. All ranks call this together.
int agreed_channels(const Bench& bench);

/// Those that any rank's collectives have used. All ranks call this together.
std::vector<std::string> transports_of_all(const Bench& bench);

}  // namespace overlap::inline measure
