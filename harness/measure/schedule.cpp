#include "harness/measure/schedule.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace overlap {
namespace {

class Builder {
 public:
  Builder(const Work& work, Stamps stamps) {
    schedule_.work = work;
    schedule_.stamps = stamps;
    const auto pulses = static_cast<std::size_t>(work.pulses);
    lanes_ = {{{.total = static_cast<std::size_t>(work.calls)},
               {.total = work.messages.size()},
               {.total = work.load_lanes > 0 ? pulses : 0},
               {.total = work.load_lanes > 1 ? pulses : 0}}};
  }

  Schedule build() && {
    const Work& work = schedule_.work;
    const LaneState& compute = state(Lane::compute);
    const LaneState& comm = state(Lane::comm);
    const bool paced = work.release == Release::paced && work.calls > 0;
    while (compute.launched < compute.total || comm.launched < comm.total) {
      top_up_loads();
      if (!message_is_due(paced)) {
        launch(Lane::compute, kOrigin);
      } else {
        launch(Lane::comm, paced ? mark_after_last_call() : kOrigin);
      }
    }
    top_up_loads();
    return std::move(schedule_);
  }

 private:
  struct LaneState {
    std::size_t total = 0;
    std::size_t launched = 0;
    Mark last_stamp = kOrigin;
    std::optional<Mark> after_last_launch = {};
    std::optional<Mark> awaited = {};
  };

  LaneState& state(Lane lane) { return lanes_[static_cast<std::size_t>(lane)]; }

  bool message_is_due(bool paced) {
    const LaneState& compute = state(Lane::compute);
    const LaneState& comm = state(Lane::comm);
    if (comm.launched == comm.total) return false;
    if (!paced) return comm.launched * compute.total <= compute.launched * comm.total;
    return std::cmp_greater_equal(compute.launched,
                                  releasing_call(comm.launched, comm.total, schedule_.work.calls));
  }

  /// Keeps the loads' share enqueued one pulse ahead of the work's. Spare pulses come last: among
  /// the others they would pile up in the load's queue, and a full queue stops the work too.
  void top_up_loads() {
    const std::size_t done = state(Lane::compute).launched + state(Lane::comm).launched;
    const std::size_t all = state(Lane::compute).total + state(Lane::comm).total;
    const LaneState& load = state(Lane::load);
    const std::size_t beside_work =
        load.total - static_cast<std::size_t>(schedule_.work.spare_pulses);
    while (load.launched < load.total &&
           (done == all || load.launched * all <= done * beside_work + all)) {
      launch(Lane::load, kOrigin);
      if (state(Lane::second_load).total > 0) launch(Lane::second_load, kOrigin);
    }
  }

  Mark add_mark(Step::Kind kind, Lane lane) {
    schedule_.steps.push_back({kind, lane, schedule_.marks});
    state(lane).after_last_launch = schedule_.marks;
    return schedule_.marks++;
  }

  Mark mark_after_last_call() {
    const std::optional<Mark> mark = state(Lane::compute).after_last_launch;
    return mark ? *mark : add_mark(Step::Kind::signal, Lane::compute);
  }

  void launch(Lane lane, Mark released) {
    LaneState& line = state(lane);
    if (line.awaited != released) schedule_.steps.push_back({Step::Kind::wait, lane, released});
    line.awaited = released;
    const std::size_t step = schedule_.steps.size();
    schedule_.steps.push_back({Step::Kind::launch, lane, line.launched++});
    line.after_last_launch.reset();
    if (schedule_.stamps == Stamps::every_launch || line.launched == line.total) {
      const Mark end = add_mark(Step::Kind::stamp, lane);
      schedule_.spans.push_back({lane, step, line.last_stamp, released, end});
      line.last_stamp = end;
    }
  }

  Schedule schedule_;
  std::array<LaneState, kLaneCount> lanes_;
};

}  // namespace

int releasing_call(std::size_t index, std::size_t messages, int calls) {
  return static_cast<int>(((index + 1) * static_cast<std::size_t>(calls) + messages - 1) /
                          messages);
}

Schedule build_schedule(const Work& work, Stamps stamps) { return Builder(work, stamps).build(); }

}  // namespace overlap
