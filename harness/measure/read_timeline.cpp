#include "harness/measure/read_timeline.hpp"

#include <map>

namespace overlap::inline measure {
namespace {

void add_span(Timeline& timeline, const StampedWork& span, const Interval& interval) {
  if (span.is_copy) {
    timeline.copy_us += interval.length_us();
    return;
  }
  if (span.part) {
    double& stage_us = timeline.stage_us[*span.part];
    stage_us = std::fmax(stage_us, 0) + interval.length_us();
  }
  if (span.part > 0U) {
    timeline.messages.back().end_us = interval.end_us;
    return;
  }
  (span.lane == Lane::compute ? timeline.calls
   : span.lane == Lane::comm  ? timeline.messages
                              : timeline.pulses)
      .push_back(interval);
}

}  // namespace

Timeline read_timeline(const Schedule& schedule, std::vector<double> mark_us,
                       const std::vector<double>& enqueued_us) {
  Timeline timeline;
  const double origin_us = mark_us[schedule.origin];
  for (double& time_us : mark_us) time_us -= origin_us;
  if (schedule.origin != kOrigin) timeline.start_wait_us = origin_us;
  std::map<Lane, double> end_us;
  std::map<Lane, double> starved_us;
  std::map<Lane, double> busy_us;
  for (const StampedWork& span : schedule.spans) {
    end_us[span.lane] = mark_us[span.end];
    if (schedule.stamps == Stamps::at_ends) continue;
    const Interval interval{std::max(mark_us[span.previous], mark_us[span.released]),
                            mark_us[span.end]};
    add_span(timeline, span, interval);
    starved_us[span.lane] += interval.shared_with({0, enqueued_us[span.step] - origin_us});
    busy_us[span.lane] += interval.length_us();
  }
  const auto end_of = [&](Lane lane) { return end_us.contains(lane) ? end_us[lane] : kNone; };
  timeline.compute_begin_us = mark_us[schedule.compute_begin];
  if (schedule.backward_end) timeline.backward_end_us = mark_us[*schedule.backward_end];
  timeline.compute_end_us = end_of(Lane::compute);
  timeline.comm_end_us = end_of(Lane::comm);
  timeline.load_end_us = std::fmin(end_of(Lane::side), end_of(Lane::second_side));
  for (const Lane lane : {Lane::compute, Lane::comm}) {
    if (starved_us[lane] == 0) continue;
    timeline.starved_us = std::max(timeline.starved_us, starved_us[lane]);
    timeline.starved_share = std::max(timeline.starved_share, starved_us[lane] / busy_us[lane]);
  }
  return timeline;
}

}  // namespace overlap::inline measure
