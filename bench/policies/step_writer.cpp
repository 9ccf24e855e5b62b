#include "bench/policies/step_writer.hpp"

namespace overlap {

std::optional<std::size_t>& StepWriter::awaited(Queue by, std::size_t task) {
  return awaited_[static_cast<std::size_t>(by)][static_cast<std::size_t>(step_.tasks[task].queue)];
}

std::size_t StepWriter::add(Transfer transfer) {
  step_.transfers.push_back(std::move(transfer));
  return step_.transfers.size() - 1;
}

std::size_t StepWriter::add(Task task) {
  if (task.after) {
    std::optional<std::size_t>& known = awaited(task.queue, *task.after);
    if (known >= task.after)
      task.after.reset();
    else
      known = task.after;
  }
  latest_[static_cast<std::size_t>(task.queue)] = step_.tasks.size();
  step_.tasks.push_back(task);
  return step_.tasks.size() - 1;
}

std::size_t StepWriter::add_copy(TaskKind kind, Queue queue, std::size_t transfer, Bytes elements,
                                 std::optional<std::size_t> after) {
  return add({.kind = kind,
              .queue = queue,
              .subject = transfer,
              .after = after,
              .elements = elements,
              .type = step_.transfers[transfer].sent});
}

void StepWriter::await(std::size_t task) {
  if (awaited(Queue::compute, task) < task)
    add({.kind = TaskKind::wait, .queue = Queue::compute, .after = task});
}

void StepWriter::await_all() {
  for (const Queue queue : {Queue::comm, Queue::optimizer}) {
    if (const std::optional<std::size_t> last = latest(queue)) await(*last);
  }
}

std::size_t StepWriter::update_bucket(std::size_t transfer, Bytes elements) {
  const std::size_t arrival = step_.tasks.size() - 1;
  if (job_.update != Update::per_bucket) return arrival;
  return add({.kind = TaskKind::update,
              .queue = Queue::optimizer,
              .subject = transfer,
              .after = arrival,
              .elements = elements});
}

void StepWriter::update_at_end(Bytes elements) {
  if (job_.update != Update::at_end) return;
  await_all();
  add({.kind = TaskKind::update, .queue = Queue::compute, .elements = elements});
}

TrainingStep StepWriter::finish() && {
  await_all();
  return std::move(step_);
}

}  // namespace overlap
