#include "bench/tune/step_schedule.hpp"

#include <set>

#include "bench/tune/step_buffers.hpp"

namespace overlap {
namespace {

class StepBuilder {
 public:
  StepBuilder(const std::vector<Task>& tasks, const LayerCalls& backward, const LayerCalls& forward,
              Schedule& schedule)
      : tasks_(tasks),
        backward_(backward),
        forward_(forward),
        schedule_(schedule),
        writer_(schedule),
        stamped_(schedule.stamps == Timing::every_launch) {
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      if (const std::optional<std::size_t> after = tasks[i].after) events_[*after] = kOrigin;
      if (tasks[i].queue == Queue::comm) last_comm_ = i;
    }
  }

  void build() {
    writer_.wait(Stream::compute, kOrigin);
    for (std::size_t i = 0; i < tasks_.size(); ++i) {
      await_release(tasks_[i]);
      launch(i);
      record_time(i);
      if (events_.contains(i)) events_[i] = writer_.event(stream_of(tasks_[i].queue));
    }
    writer_.end_span(Stream::compute);
    schedule_.spans.insert(schedule_.spans.begin(), backward_spans_.begin(), backward_spans_.end());
  }

 private:
  void await_release(const Task& task) {
    const bool is_first = started_.insert(task.queue).second;
    if (!task.after && !is_first) return;
    EventId release = task.after ? events_.at(*task.after) : kOrigin;
    if (task.after && task.delay_us > 0) {
      // On a stream of its own: the cycle goes on while a collective is in flight.
      writer_.wait(Stream::second_side, release);
      release = writer_.pause(Stream::second_side, task.delay_us);
    }
    writer_.wait(stream_of(task.queue), release);
  }

  std::span<const std::size_t> calls_of(const Task& task) const {
    const LayerCalls& layers = task.kind == TaskKind::backward ? backward_ : forward_;
    return layers.empty() ? std::span<const std::size_t>() : layers[task.subject];
  }

  void launch(std::size_t number) {
    const Task& task = tasks_[number];
    if (task.is_layer()) {
      for (const std::size_t call : calls_of(task)) writer_.launch(Stream::compute, call);
    } else if (task.kind != TaskKind::wait) {
      writer_.launch(stream_of(task.queue), kFirstTask + number);
    }
  }

  /// A collective is timed with its casts and copies, and a run of copies as one.
  bool is_timed_with_next(std::size_t number) const {
    if (number + 1 == tasks_.size()) return false;
    const Task& task = tasks_[number];
    const Task& next = tasks_[number + 1];
    if (next.queue != task.queue) return false;
    return task.queue == Queue::comm
               ? next.subject == task.subject
               : task.is_copy() && next.is_copy() && !events_.contains(number);
  }

  void record_time(std::size_t number) {
    const Task& task = tasks_[number];
    const Stream stream = stream_of(task.queue);
    const bool ends_backward =
        task.kind == TaskKind::backward && task.subject + 1 == backward_.size();
    if ((!stamped_ && !ends_backward && number != last_comm_) || is_timed_with_next(number)) return;
    if (task.kind == TaskKind::forward && calls_of(task).empty()) return;
    if (task.kind == TaskKind::wait || task.queue == Queue::staging) {
      writer_.record_time(stream);
      return;
    }
    const EventId end = writer_.end_span(stream);
    if (ends_backward) schedule_.backward_end = end;
    schedule_.spans.back().is_copy = task.is_copy() && stream == Stream::compute;
    if (task.kind != TaskKind::backward) return;
    backward_spans_.push_back(schedule_.spans.back());
    schedule_.spans.pop_back();
  }

  const std::vector<Task>& tasks_;
  const LayerCalls &backward_, &forward_;
  Schedule& schedule_;
  ScheduleWriter writer_;
  bool stamped_;
  std::map<std::size_t, EventId> events_;  // after the tasks that others wait for
  std::optional<std::size_t> last_comm_;
  std::set<Queue> started_ = {Queue::compute};
  std::vector<TimedWork> backward_spans_;
};

}  // namespace

Schedule build_schedule(const TrainingStep& step, const LayerCalls& backward,
                        const LayerCalls& forward, Timing stamps) {
  Schedule schedule{.stamps = stamps};
  StepBuilder(step.tasks, backward, forward, schedule).build();
  return schedule;
}

Schedule layers_schedule(const LayerCalls& layers, Timing stamps) {
  TrainingStep step;
  for (std::size_t layer = 0; layer < layers.size(); ++layer)
    step.tasks.push_back({TaskKind::backward, Queue::compute, layer});
  return build_schedule(step, layers, {}, stamps);
}

}  // namespace overlap
