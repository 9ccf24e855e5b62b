#pragma once

#include "harness/cases/collectives.hpp"
#include "harness/figures/sample.hpp"
#include "harness/figures/timeline.hpp"
#include "harness/measure/rank_waits.hpp"

namespace overlap {

/// One rank's sample from the runs of one round, in which the comm and overlap arms sent
/// `messages`.
Sample reduce_round(const RoundRuns& runs, const std::vector<Message>& messages);

/// The messages that are full-sized and, beside compute, met it: a short one would bias the means.
MessageTimes message_times(const RoundRuns& runs, const std::vector<Message>& messages);
/// Those of a replayed step, which all count. It has no detailed run of them alone.
MessageTimes message_times(const Timeline& step);

/// reduce_round for a replayed step, whose layers differ: the slowdowns are those of the whole
/// backward pass and of all collectives together. The comm arm and the detailed run may be missing.
/// `latest_stamped` is this round's detailed step or, where it has none, an earlier one.
Sample reduce_step(const RoundRuns& runs, const Timeline& latest_stamped);

}  // namespace overlap
