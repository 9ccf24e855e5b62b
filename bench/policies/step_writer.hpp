#pragma once

#include <array>

#include "bench/policies/step.hpp"

namespace overlap {

/// Adds to a step, leaving out waits that its queues' order already makes.
class StepWriter {
 public:
  explicit StepWriter(const Job& job) : job_(job) {}

  /// Each returns the number of what it added.
  std::size_t add(Transfer transfer);
  std::size_t add(Task task);
  /// A pass over a transfer's first elements, in the type that it is sent in.
  std::size_t add_copy(TaskKind kind, Queue queue, std::size_t transfer, Bytes elements,
                       std::optional<std::size_t> after = {});

  /// Makes compute wait for that task.
  void await(std::size_t task);
  void await_all();
  /// After a reduction's last task. Returns the task after which its weights are as good as they
  /// get.
  std::size_t update_bucket(std::size_t transfer, Bytes elements);
  void update_at_end(Bytes elements);

  std::optional<std::size_t> latest(Queue queue) const {
    return latest_[static_cast<std::size_t>(queue)];
  }
  const Transfer& transfer(std::size_t number) const { return step_.transfers[number]; }

  TrainingStep finish() &&;

 private:
  using ByQueue = std::array<std::optional<std::size_t>, kQueueCount>;

  std::optional<std::size_t>& awaited(Queue by, std::size_t task);

  Job job_;
  TrainingStep step_;
  ByQueue latest_;
  std::array<ByQueue, kQueueCount> awaited_;
};

/// Gradients go in these buckets, and every rank holds all the weights.
TrainingStep bucket_step(const Model& model, const PolicySpec& policy, const Job& job,
                         const std::vector<Bucket>& buckets);

/// FSDP2's. docs/models.md has its rules.
TrainingStep sharded_step(const Model& model, const PolicySpec& policy, const Job& job);

}  // namespace overlap
