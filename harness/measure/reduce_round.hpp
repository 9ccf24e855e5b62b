#pragma once

#include "harness/measure/rank_waits.hpp"
#include "harness/model/collectives.hpp"
#include "harness/model/sample.hpp"
#include "harness/model/timeline.hpp"

namespace overlap::inline measure {

/// One rank's sample from the runs of one round, in which the comm and overlap arms sent
/// `messages`.
Sample reduce_round(const RoundRuns& runs, const std::vector<Message>& messages);

/// The messages that are full-sized and, beside compute, met it: a short one would bias the means.
MessageTimes message_times(const RoundRuns& runs, const std::vector<Message>& messages);
/// Those of a replayed step, which all count. It has no stamped run of them alone.
MessageTimes message_times(const Timeline& step);

/// reduce_round for a replayed step, whose layers differ: the slowdowns are those of the whole
/// backward pass and of all collectives together. The comm arm and the stamped run may be missing.
/// `latest_stamped` is this round's stamped step or, where it has none, an earlier one.
Sample reduce_step(const RoundRuns& runs, const Timeline& latest_stamped);

}  // namespace overlap::inline measure
