#pragma once

#include "harness/figures/timeline.hpp"
#include "harness/measure/schedule.hpp"

namespace overlap {

/// Turns a run's event times into intervals from its origin. `enqueued_us` holds, for each step,
/// when the host had enqueued it: 0 for those behind the gate. Both count from the gate's opening.
Timeline read_timeline(const Schedule& schedule, std::vector<double> event_us,
                       const std::vector<double>& enqueued_us);

}  // namespace overlap
