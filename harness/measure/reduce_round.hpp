#pragma once

#include "harness/figures/sample.hpp"
#include "harness/measure/agreement.hpp"

namespace overlap {

/// One rank's sample from a round of Depth::operations, whose overlapped run was of `program`.
Sample reduce_round(const RoundRuns& runs, const Program& program);

/// The same for Depth::totals: the slowdowns are those of the whole backward pass, and of all
/// collectives together. The collectives' run alone and the detailed run may be missing.
/// `latest_detailed` is this round's detailed run or, where it has none, an earlier one.
Sample reduce_totals(const RoundRuns& runs, const Timeline& latest_detailed);

/// Of messages that are meant to be alike, only those count that are full-sized and met compute.
MessageTimes message_times(const RoundRuns& runs, const Program& program);

}  // namespace overlap
