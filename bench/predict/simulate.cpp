#include "bench/predict/simulate.hpp"

#include <algorithm>

namespace overlap::inline predict {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

struct Task {
  double left_us = 0;     // of work, at its solo pace
  std::size_t needs = 0;  // this many of the other lane's tasks are done before it starts
  double delay_us = 0;    // and the last of them this long ago
};

/// Runs its tasks in order, one at a time.
struct Lane {
  std::vector<Task> tasks;
  std::vector<double> ends_us;

  bool done() const { return ends_us.size() == tasks.size(); }

  double release_us(const Lane& other) const {
    if (done()) return kNever;
    const Task& task = tasks[ends_us.size()];
    if (task.needs > other.ends_us.size()) return kNever;
    return task.needs == 0 ? 0 : other.ends_us[task.needs - 1] + task.delay_us;
  }

  double end_us(double now, double slowdown) const {
    return now + tasks[ends_us.size()].left_us * slowdown;
  }

  void work(double from, double until, double slowdown) {
    if (end_us(from, slowdown) <= until) return ends_us.push_back(until);
    double& left_us = tasks[ends_us.size()].left_us;
    left_us = std::max(0.0, left_us - (until - from) / slowdown);
  }
};

Lane compute_lane(const Model& model, const std::vector<double>& layer_us,
                  const std::vector<Bucket>& buckets, bool forward_overlaps) {
  Lane lane;
  for (const double time_us : layer_us) lane.tasks.push_back({time_us});
  std::vector<std::size_t> needs(model.size(), forward_overlaps ? 0 : buckets.size());
  for (std::size_t i = 0; forward_overlaps && i < buckets.size(); ++i) {
    for (const Piece& piece : buckets[i].pieces) needs[piece.layer] = i + 1;
  }
  for (std::size_t i = model.size(); i-- > 0;) {
    if (model[i].forward_us > 0 || needs[i] > 0) {
      lane.tasks.push_back({std::fmax(model[i].forward_us, 0), needs[i]});
    }
  }
  return lane;
}

}  // namespace

double simulate_step(const Model& model, const std::vector<double>& layer_us,
                     const std::vector<Bucket>& buckets, const std::vector<Transfer>& transfers,
                     bool forward_overlaps) {
  Lane compute = compute_lane(model, layer_us, buckets, forward_overlaps);
  Lane comm;
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    comm.tasks.push_back({transfers[i].solo_us, buckets[i].after_layer + 1, buckets[i].delay_us});
  }
  double now = 0;
  while (!compute.done() || !comm.done()) {
    const double compute_release = compute.release_us(comm);
    const double comm_release = comm.release_us(compute);
    const bool computing = compute_release <= now;
    const bool sending = comm_release <= now;
    const Slowdowns by = computing && sending ? transfers[comm.ends_us.size()].beside : Slowdowns{};
    const double next = std::min(computing ? compute.end_us(now, by.compute) : compute_release,
                                 sending ? comm.end_us(now, by.comm) : comm_release);
    if (!applies(next)) throw std::logic_error("a simulated step cannot go on");
    if (computing) compute.work(now, next, by.compute);
    if (sending) comm.work(now, next, by.comm);
    now = next;
  }
  return now;
}

}  // namespace overlap::inline predict
