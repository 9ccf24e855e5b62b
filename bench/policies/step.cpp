#include "bench/policies/step.hpp"

#include <algorithm>

#include "bench/policies/frameworks.hpp"
#include "bench/policies/step_writer.hpp"

namespace overlap {

std::size_t TrainingStep::reductions() const {
  return static_cast<std::size_t>(std::ranges::count_if(transfers, &Transfer::reduces_gradients));
}

TrainingStep plan_step(const Model& model, const PolicySpec& policy, const Job& job,
                       const Pace& pace) {
  const std::vector<Bucket> buckets = form_buckets(model, policy, job, pace);
  if (rules_for(policy.kind, job).mechanism != MechanismKind::shard)
    return bucket_step(model, policy, job, buckets);
  return sharded_step(model,
                      policy.kind == kSerial ? without_overlap(job.framework, model) : policy, job);
}

TrainingStep compute_alone(const TrainingStep& step) {
  TrainingStep alone;
  Task update{TaskKind::update, Queue::compute};
  std::ptrdiff_t backward_end = 0;
  for (const Task& task : step.tasks) {
    if (task.is_layer()) alone.tasks.push_back({task.kind, Queue::compute, task.subject});
    if (task.kind == TaskKind::backward) backward_end = std::ssize(alone.tasks);
    if (task.kind == TaskKind::update) update.elements += task.elements;
  }
  if (update.elements > 0) alone.tasks.insert(alone.tasks.begin() + backward_end, update);
  return alone;
}

TrainingStep comm_alone(const TrainingStep& step) {
  TrainingStep alone = step;
  std::erase_if(alone.tasks, [](const Task& task) { return task.queue != Queue::comm; });
  for (Task& task : alone.tasks) task.after.reset();
  return alone;
}

}  // namespace overlap
