#pragma once

#include "harness/measure/schedule.hpp"
#include "harness/model/timeline.hpp"

namespace overlap::inline measure {

/// Turns a run's mark times into intervals from its origin. `enqueued_us` holds, for each step,
/// when the host had enqueued it: 0 for those behind the gate. Both count from the gate's opening.
Timeline read_timeline(const Schedule& schedule, std::vector<double> mark_us,
                       const std::vector<double>& enqueued_us);

}  // namespace overlap::inline measure
