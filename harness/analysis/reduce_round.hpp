#pragma once

#include "harness/core/messages.hpp"
#include "harness/core/sample.hpp"
#include "harness/core/timeline.hpp"

namespace overlap {

/// One rank's sample from the runs of one round, in which the comm and overlap arms sent
/// `messages`.
Sample reduce_round(const RoundRuns& runs, const std::vector<Message>& messages);

/// The same for a replayed step, whose layers differ: the slowdowns are those of the whole backward
/// pass and of all collectives together. The comm arm and the stamped run may be missing.
Sample reduce_step(const RoundRuns& runs);

}  // namespace overlap
