#include "bench/policies/simulate.hpp"

#include <algorithm>
#include <array>
#include <deque>

namespace overlap {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();

TransferCost cost_of(const Operation& operation, const Program& step, const StepCosts& costs) {
  if (operation.kind == OperationKind::collective)
    return costs.transfer(step.transfers[operation.subject]);
  if (operation.is_call() && operation.phase == Phase::backward)
    return {costs.backward_us[operation.subject]};
  if (operation.is_call() && !costs.forward_us.empty())
    return {costs.forward_us[operation.subject - costs.forward_us.size()]};
  return {operation.is_copy_or_sum()
              ? costs.copy_us_per_byte * static_cast<double>(operation.bytes())
              : 0};
}

class Simulation {
 public:
  Simulation(const Program& step, const StepCosts& costs)
      : operations_(step.operations), ends_us_(operations_.size(), kEndless) {
    for (const Operation& operation : operations_) {
      streams_[static_cast<std::size_t>(operation.stream)].push_back(left_.size());
      left_.push_back(cost_of(operation, step, costs));
    }
  }

  double run() && {
    while (!std::ranges::all_of(streams_, &Waiting::empty)) advance();
    return now_us_;
  }

 private:
  using Waiting = std::deque<std::size_t>;

  double release_us(const Waiting& stream) const {
    if (stream.empty()) return kEndless;
    const Operation& operation = operations_[stream.front()];
    return operation.after ? ends_us_[*operation.after] + operation.delay_us : 0;
  }

  bool is_running(const Waiting& stream) const { return release_us(stream) <= now_us_; }

  /// To the next moment at which an operation starts or ends.
  void advance() {
    const Waiting& comm = streams_[static_cast<std::size_t>(Stream::comm)];
    const bool meet =
        is_running(streams_[static_cast<std::size_t>(Stream::compute)]) && is_running(comm);
    const Slowdowns by = meet ? left_[comm.front()].beside : Slowdowns{};
    std::vector<std::pair<Waiting*, double>> running;
    double next_us = kEndless;
    for (Waiting& stream : streams_) {
      if (!is_running(stream)) {
        next_us = std::min(next_us, release_us(stream));
        continue;
      }
      const Stream kind = operations_[stream.front()].stream;
      const double slowdown = kind == Stream::compute ? by.compute
                              : kind == Stream::comm  ? by.comm
                                                      : 1;
      running.emplace_back(&stream, slowdown);
      next_us = std::min(next_us, now_us_ + left_[stream.front()].solo_us * slowdown);
    }
    if (next_us == kEndless) throw std::logic_error("a simulated step cannot go on");
    for (const auto& [stream, slowdown] : running) {
      double& left_us = left_[stream->front()].solo_us;
      if (now_us_ + left_us * slowdown > next_us) {
        left_us = std::max(0.0, left_us - (next_us - now_us_) / slowdown);
      } else {
        ends_us_[stream->front()] = next_us;
        stream->pop_front();
      }
    }
    now_us_ = next_us;
  }

  const std::vector<Operation>& operations_;
  std::vector<double> ends_us_;
  std::vector<TransferCost> left_;  // of each operation's work, at its solo pace
  std::array<Waiting, kStreamCount> streams_;
  double now_us_ = 0;
};

}  // namespace

double simulate_step(const Program& step, const StepCosts& costs) {
  return Simulation(step, costs).run();
}

}  // namespace overlap
