#include "harness/measure/read_timeline.hpp"

#include <map>

namespace overlap {
namespace {

void add_span(Timeline& timeline, const TimedWork& span, const Interval& interval) {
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
  (span.stream == Stream::compute ? timeline.calls
   : span.stream == Stream::comm  ? timeline.messages
                                  : timeline.bursts)
      .push_back(interval);
}

}  // namespace

Timeline read_timeline(const Schedule& schedule, std::vector<double> event_us,
                       const std::vector<double>& enqueued_us) {
  Timeline timeline;
  const double origin_us = event_us[schedule.origin];
  for (double& time_us : event_us) time_us -= origin_us;
  if (schedule.origin != kOrigin) timeline.start_wait_us = origin_us;
  std::map<Stream, double> end_us;
  std::map<Stream, double> starved_us;
  std::map<Stream, double> busy_us;
  for (const TimedWork& span : schedule.spans) {
    end_us[span.stream] = event_us[span.end];
    if (schedule.stamps == Timing::at_ends) continue;
    const Interval interval{std::max(event_us[span.previous], event_us[span.released]),
                            event_us[span.end]};
    add_span(timeline, span, interval);
    starved_us[span.stream] += interval.shared_with({0, enqueued_us[span.step] - origin_us});
    busy_us[span.stream] += interval.length_us();
  }
  const auto end_of = [&](Stream stream) {
    return end_us.contains(stream) ? end_us[stream] : kNone;
  };
  timeline.compute_begin_us = event_us[schedule.compute_begin];
  if (schedule.backward_end) timeline.backward_end_us = event_us[*schedule.backward_end];
  timeline.compute_end_us = end_of(Stream::compute);
  timeline.comm_end_us = end_of(Stream::comm);
  timeline.load_end_us = std::fmin(end_of(Stream::side), end_of(Stream::second_side));
  for (const Stream stream : {Stream::compute, Stream::comm}) {
    if (starved_us[stream] == 0) continue;
    timeline.starved_us = std::max(timeline.starved_us, starved_us[stream]);
    timeline.starved_share = std::max(timeline.starved_share, starved_us[stream] / busy_us[stream]);
  }
  return timeline;
}

}  // namespace overlap
