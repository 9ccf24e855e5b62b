#include "harness/measure/schedule.hpp"

#include <cmath>

namespace overlap {

Schedule with_ranks_aligned(Schedule schedule) {
  using enum Instruction::Kind;
  constexpr EventId kAllArrived = 1;
  constexpr EventId kShift = 2;  // of every event, the origin too
  const std::vector<Instruction> prologue = {{wait, Stream::comm, kOrigin},
                                             {align, Stream::comm, 0},
                                             {record, Stream::comm, kAllArrived},
                                             {wait, Stream::compute, kAllArrived},
                                             {record_time, Stream::compute, kOrigin + kShift}};
  for (Instruction& step : schedule.steps) {
    if (step.kind == record_time || step.kind == record || step.kind == wait)
      step.operand += kShift;
  }
  schedule.steps.insert(schedule.steps.begin(), prologue.begin(), prologue.end());
  for (TimedWork& span : schedule.spans) {
    span.step += prologue.size();
    for (EventId* event : {&span.previous, &span.released, &span.end}) *event += kShift;
  }
  for (EventId* event : {&schedule.events, &schedule.compute_begin, &schedule.origin})
    *event += kShift;
  if (schedule.backward_end) *schedule.backward_end += kShift;
  return schedule;
}

void ScheduleWriter::add(Instruction::Kind kind, Stream stream, std::size_t operand) {
  state(stream).last_step = schedule_.steps.size();
  state(stream).at_end.reset();
  schedule_.steps.push_back({kind, stream, operand});
}

EventId ScheduleWriter::add_event(Instruction::Kind kind, Stream stream) {
  const EventId event = schedule_.events++;
  schedule_.steps.push_back({kind, stream, event});
  state(stream).at_end = event;
  if (kind == Instruction::Kind::record_time) state(stream).last_stamp = event;
  return event;
}

void ScheduleWriter::wait(Stream stream, EventId event) {
  if (state(stream).awaited != event) add(Instruction::Kind::wait, stream, event);
  state(stream).awaited = event;
}

void ScheduleWriter::launch(Stream stream, std::size_t operand) {
  add(Instruction::Kind::launch, stream, operand);
}

EventId ScheduleWriter::pause(Stream stream, double microseconds) {
  add(Instruction::Kind::pause, stream,
      static_cast<std::size_t>(std::llround(1000 * microseconds)));
  return add_event(Instruction::Kind::record_time, stream);
}

EventId ScheduleWriter::event(Stream stream) {
  const std::optional<EventId> known = state(stream).at_end;
  return known ? *known : add_event(Instruction::Kind::record, stream);
}

EventId ScheduleWriter::end_span(Stream stream, std::optional<std::size_t> part) {
  const StreamState before = state(stream);
  // Where nothing has followed the last stamp, as for a layer without work, that one serves again.
  const EventId end = before.at_end == before.last_stamp
                          ? before.last_stamp
                          : add_event(Instruction::Kind::record_time, stream);
  schedule_.spans.push_back(
      {stream, before.last_step, before.last_stamp, before.awaited.value_or(kOrigin), end, part});
  return end;
}

}  // namespace overlap
