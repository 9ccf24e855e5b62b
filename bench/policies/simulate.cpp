#include "bench/policies/simulate.hpp"

#include <algorithm>
#include <array>
#include <deque>

namespace overlap {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();

TransferCost cost_of(const Task& task, const TrainingStep& step, const StepCosts& costs) {
  if (task.kind == TaskKind::collective) return costs.transfer(step.transfers[task.subject]);
  if (task.kind == TaskKind::backward) return {costs.backward_us[task.subject]};
  if (task.kind == TaskKind::forward && !costs.forward_us.empty())
    return {costs.forward_us[task.subject]};
  return {task.is_copy() ? costs.copy_us_per_byte * static_cast<double>(task.bytes()) : 0};
}

class Simulation {
 public:
  Simulation(const TrainingStep& step, const StepCosts& costs)
      : tasks_(step.tasks), ends_us_(tasks_.size(), kEndless) {
    for (const Task& task : tasks_) {
      queues_[static_cast<std::size_t>(task.queue)].push_back(left_.size());
      left_.push_back(cost_of(task, step, costs));
    }
  }

  double run() && {
    while (!std::ranges::all_of(queues_, &Waiting::empty)) advance();
    return now_us_;
  }

 private:
  using Waiting = std::deque<std::size_t>;

  double release_us(const Waiting& queue) const {
    if (queue.empty()) return kEndless;
    const Task& task = tasks_[queue.front()];
    return task.after ? ends_us_[*task.after] + task.delay_us : 0;
  }

  bool is_running(const Waiting& queue) const { return release_us(queue) <= now_us_; }

  /// To the next moment at which a task starts or ends.
  void advance() {
    const Waiting& comm = queues_[static_cast<std::size_t>(Queue::comm)];
    const bool meet =
        is_running(queues_[static_cast<std::size_t>(Queue::compute)]) && is_running(comm);
    const Slowdowns by = meet ? left_[comm.front()].beside : Slowdowns{};
    std::vector<std::pair<Waiting*, double>> running;
    double next_us = kEndless;
    for (Waiting& queue : queues_) {
      if (!is_running(queue)) {
        next_us = std::min(next_us, release_us(queue));
        continue;
      }
      const Queue kind = tasks_[queue.front()].queue;
      const double slowdown = kind == Queue::compute ? by.compute
                              : kind == Queue::comm  ? by.comm
                                                     : 1;
      running.emplace_back(&queue, slowdown);
      next_us = std::min(next_us, now_us_ + left_[queue.front()].solo_us * slowdown);
    }
    if (next_us == kEndless) throw std::logic_error("a simulated step cannot go on");
    for (const auto& [queue, slowdown] : running) {
      double& left_us = left_[queue->front()].solo_us;
      if (now_us_ + left_us * slowdown > next_us) {
        left_us = std::max(0.0, left_us - (next_us - now_us_) / slowdown);
      } else {
        ends_us_[queue->front()] = next_us;
        queue->pop_front();
      }
    }
    now_us_ = next_us;
  }

  const std::vector<Task>& tasks_;
  std::vector<double> ends_us_;
  std::vector<TransferCost> left_;  // of each task's work, at its solo pace
  std::array<Waiting, kQueueCount> queues_;
  double now_us_ = 0;
};

}  // namespace

double simulate_step(const TrainingStep& step, const StepCosts& costs) {
  return Simulation(step, costs).run();
}

}  // namespace overlap
