#include "harness/measure/arm_schedule.hpp"

namespace overlap {
namespace {

class ArmBuilder {
 public:
  ArmBuilder(const Work& work, Schedule& schedule)
      : work_(work),
        schedule_(schedule),
        writer_(schedule),
        replaces_collective_(work.replaces_collective()),
        paced_(work.release == Release::paced && work.calls > 0),
        all_calls_(static_cast<std::size_t>(work.calls)),
        all_messages_(work.releases()),
        all_pulses_(work.load_streams > 0 && !replaces_collective_
                        ? static_cast<std::size_t>(work.train.bursts)
                        : 0) {}

  void build() {
    add_late_starts();
    while (calls_ < all_calls_ || messages_ < all_messages_) {
      top_up_loads();
      message_is_due() ? add_message() : add_call();
    }
    top_up_loads();
  }

 private:
  void add_late_starts() {
    if (work_.late_us > 0) {
      writer_.wait(Stream::compute, kOrigin);
      schedule_.compute_begin = start_ = writer_.pause(Stream::compute, work_.late_us);
    }
    if (work_.order.offset_us == 0 || all_calls_ == 0 || all_messages_ == 0) return;
    const Stream second = !work_.order.compute_first ? Stream::compute
                          : replaces_collective_     ? Stream::side
                                                     : Stream::comm;
    writer_.wait(second, start_);
    const EventId begin = writer_.pause(second, work_.order.offset_us);
    if (second == Stream::compute) schedule_.compute_begin = begin;
  }

  std::size_t calls_before(std::size_t message) const {
    return static_cast<std::size_t>(releasing_call(message, all_messages_, work_.calls));
  }

  /// One thread feeds both streams, and a message that it cannot enqueue yet holds up the calls
  /// behind it. So a message that will start beside call 10 comes after call 20, which leaves
  /// compute work until the message takes twice as long as alone. The lead is bounded, as the
  /// queues are.
  double calls_ahead_of(std::size_t message) const {
    constexpr double kMostLead = 128;
    const double beside = static_cast<double>(message) * work_.calls_per_message;
    return beside + std::min(beside, kMostLead);
  }

  bool message_is_due() const {
    if (messages_ == all_messages_) return false;
    if (calls_ == all_calls_) return true;
    const std::size_t lead = work_.order.compute_first ? 1 : 0;
    if (static_cast<double>(calls_) < calls_ahead_of(messages_)) return false;
    if (paced_) return calls_ >= calls_before(messages_) + lead;
    if (work_.calls_per_message > 0) return calls_ >= lead;
    return messages_ * all_calls_ + lead <= calls_ * all_messages_;
  }

  void add_call() {
    add_launch(Stream::compute, start_, calls_, all_calls_);
    ++calls_;
    while (paced_ && releases_.size() < all_messages_ && calls_before(releases_.size()) == calls_) {
      releases_.push_back(writer_.event(Stream::compute));
    }
  }

  void add_message() {
    const EventId released = paced_ ? releases_[messages_] : start_;
    if (replaces_collective_) {
      add_pulse(released, messages_, all_messages_);
    } else {
      for (std::size_t part = 0; part < work_.parts(); ++part) {
        add_launch(Stream::comm, released, messages_ * work_.parts() + part,
                   all_messages_ * work_.parts(),
                   work_.path == Path::staged ? std::optional(part) : std::nullopt);
      }
    }
    ++messages_;
  }

  /// Keeps the loads' share enqueued one burst ahead of the work's. Spare bursts come last: among
  /// the others they would pile up in the load's queue, and a full queue stops the work too.
  void top_up_loads() {
    const std::size_t done = calls_ + messages_;
    const std::size_t all = all_calls_ + all_messages_;
    const std::size_t beside_work = all_pulses_ - static_cast<std::size_t>(work_.spare_pulses);
    while (pulses_ < all_pulses_ && (done == all || pulses_ * all <= done * beside_work + all)) {
      add_pulse(kOrigin, pulses_++, all_pulses_);
    }
  }

  void add_pulse(EventId released, std::size_t number, std::size_t count) {
    add_launch(Stream::side, released, number, count);
    if (work_.load_streams > 1) add_launch(Stream::second_side, released, number, count);
  }

  void add_launch(Stream stream, EventId released, std::size_t number, std::size_t count,
                  std::optional<std::size_t> part = std::nullopt) {
    writer_.wait(stream, released);
    writer_.launch(stream, number);
    if (schedule_.stamps == Timing::every_launch || number + 1 == count)
      writer_.end_span(stream, part);
  }

  const Work& work_;
  Schedule& schedule_;
  ScheduleWriter writer_;
  bool replaces_collective_, paced_;
  std::size_t all_calls_, all_messages_, all_pulses_;
  std::size_t calls_ = 0, messages_ = 0, pulses_ = 0;  // launched so far
  EventId start_ = kOrigin;
  std::vector<EventId> releases_;  // of the paced messages
};

}  // namespace

int releasing_call(std::size_t index, std::size_t messages, int calls) {
  return static_cast<int>(((index + 1) * static_cast<std::size_t>(calls) + messages - 1) /
                          messages);
}

Work repeated(Work work, int repeats) {
  if (work.replaces_collective()) work.train.bursts *= repeats;
  const std::vector<Message> once = work.messages;
  for (int more = 1; more < repeats; ++more)
    work.messages.insert(work.messages.end(), once.begin(), once.end());
  return work;
}

Schedule build_schedule(const Work& work, Timing stamps) {
  Schedule schedule{.stamps = stamps};
  ArmBuilder(work, schedule).build();
  return schedule;
}

}  // namespace overlap
