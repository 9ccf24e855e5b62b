#include "harness/measure/schedule.hpp"

#include <cmath>

namespace overlap::inline measure {

Schedule with_ranks_aligned(Schedule schedule) {
  using enum Step::Kind;
  constexpr Mark kAllArrived = 1;
  constexpr Mark kShift = 2;  // of every mark, the origin too
  const std::vector<Step> prologue = {{wait, Lane::comm, kOrigin},
                                      {align, Lane::comm, 0},
                                      {signal, Lane::comm, kAllArrived},
                                      {wait, Lane::compute, kAllArrived},
                                      {stamp, Lane::compute, kOrigin + kShift}};
  for (Step& step : schedule.steps) {
    if (step.kind == stamp || step.kind == signal || step.kind == wait) step.operand += kShift;
  }
  schedule.steps.insert(schedule.steps.begin(), prologue.begin(), prologue.end());
  for (StampedWork& span : schedule.spans) {
    span.step += prologue.size();
    for (Mark* mark : {&span.previous, &span.released, &span.end}) *mark += kShift;
  }
  for (Mark* mark : {&schedule.marks, &schedule.compute_begin, &schedule.origin}) *mark += kShift;
  if (schedule.backward_end) *schedule.backward_end += kShift;
  return schedule;
}

void ScheduleWriter::add(Step::Kind kind, Lane lane, std::size_t operand) {
  state(lane).last_step = schedule_.steps.size();
  state(lane).at_end.reset();
  schedule_.steps.push_back({kind, lane, operand});
}

Mark ScheduleWriter::add_mark(Step::Kind kind, Lane lane) {
  const Mark mark = schedule_.marks++;
  schedule_.steps.push_back({kind, lane, mark});
  state(lane).at_end = mark;
  if (kind == Step::Kind::stamp) state(lane).last_stamp = mark;
  return mark;
}

void ScheduleWriter::wait(Lane lane, Mark mark) {
  if (state(lane).awaited != mark) add(Step::Kind::wait, lane, mark);
  state(lane).awaited = mark;
}

void ScheduleWriter::launch(Lane lane, std::size_t operand) {
  add(Step::Kind::launch, lane, operand);
}

Mark ScheduleWriter::pause(Lane lane, double microseconds) {
  add(Step::Kind::pause, lane, static_cast<std::size_t>(std::llround(1000 * microseconds)));
  return add_mark(Step::Kind::stamp, lane);
}

Mark ScheduleWriter::mark(Lane lane) {
  const std::optional<Mark> known = state(lane).at_end;
  return known ? *known : add_mark(Step::Kind::signal, lane);
}

Mark ScheduleWriter::end_span(Lane lane, std::optional<std::size_t> part) {
  const LaneState before = state(lane);
  // Where nothing has followed the last stamp, as for a layer without work, that one serves again.
  const Mark end =
      before.at_end == before.last_stamp ? before.last_stamp : add_mark(Step::Kind::stamp, lane);
  schedule_.spans.push_back(
      {lane, before.last_step, before.last_stamp, before.awaited.value_or(kOrigin), end, part});
  return end;
}

}  // namespace overlap::inline measure
