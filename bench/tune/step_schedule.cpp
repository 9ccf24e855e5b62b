#include "bench/tune/step_schedule.hpp"

namespace overlap::inline tune {
namespace {

class StepBuilder {
 public:
  StepBuilder(const StepWork& work, Schedule& schedule)
      : work_(work),
        schedule_(schedule),
        writer_(schedule),
        stamped_(schedule.stamps == Stamps::every_launch),
        updates_at_end_(work.update == Update::at_end ||
                        (work.update == Update::per_bucket && work.buckets.empty())),
        buckets_needed_(work.backward.size()),
        forward_left_(work.forward.size()) {
    for (std::size_t bucket = 0; bucket < work.buckets.size() && !work.backward.empty(); ++bucket) {
      for (const Piece& piece : work.buckets[bucket].pieces)
        buckets_needed_[piece.layer] = bucket + 1;
    }
  }

  void build() {
    writer_.wait(Lane::compute, kOrigin);
    for (std::size_t layer = 0; layer < work_.backward.size(); ++layer) add_backward(layer);
    while (arrivals_.size() < work_.buckets.size()) {
      // Between the buckets, or a full queue on the comm lane would keep the host from the layers.
      while (forward_is_due()) add_forward(buckets_needed_[forward_left_ - 1]);
      add_bucket();
    }
    if (updates_at_end_) {
      await_buckets(arrivals_.size());
      writer_.launch(Lane::compute, kWholeUpdate);
      if (stamped_) writer_.end_span(Lane::compute);
    }
    while (forward_left_ > 0)
      add_forward(work_.overlaps_forward ? buckets_needed_[forward_left_ - 1] : arrivals_.size());
    await_buckets(arrivals_.size());
    writer_.end_span(Lane::compute);
  }

 private:
  void add_backward(std::size_t layer) {
    for (const std::size_t call : work_.backward[layer]) writer_.launch(Lane::compute, call);
    if (layer + 1 == work_.backward.size()) {
      schedule_.backward_end = writer_.end_span(Lane::compute);
      if (!work_.buckets.empty()) latest_ready_ = *schedule_.backward_end;
      return;
    }
    if (stamped_) writer_.end_span(Lane::compute);
    while (arrivals_.size() < work_.buckets.size() &&
           work_.buckets[arrivals_.size()].after_layer <= layer) {
      latest_ready_ = writer_.mark(Lane::compute);
      add_bucket();
    }
  }

  /// The comm lane is in order, so a bucket that was ready before the one ahead of it needs no
  /// wait.
  void await_release(const Bucket& bucket) {
    if (work_.backward.empty()) return writer_.wait(Lane::comm, kOrigin);
    if (arrivals_.empty() || bucket.after_layer > release_layer_) {
      release_ = latest_ready_;
      release_layer_ = bucket.after_layer;
      release_delay_us_ = 0;
    }
    if (bucket.after_layer == release_layer_ && bucket.delay_us > release_delay_us_) {
      // On a lane of its own: the cycle goes on while a collective is in flight.
      writer_.wait(Lane::second_side, release_);
      release_ = writer_.pause(Lane::second_side, bucket.delay_us - release_delay_us_);
      release_delay_us_ = bucket.delay_us;
    }
    writer_.wait(Lane::comm, release_);
  }

  void add_bucket() {
    const std::size_t number = arrivals_.size();
    const bool is_last = number + 1 == work_.buckets.size();
    await_release(work_.buckets[number]);
    for (std::size_t part = 0; part < work_.parts; ++part)
      writer_.launch(Lane::comm, number * work_.parts + part);
    if (stamped_ || is_last) writer_.end_span(Lane::comm);
    Mark arrival = writer_.mark(Lane::comm);
    if (work_.update == Update::per_bucket) {
      writer_.wait(Lane::side, arrival);
      writer_.launch(Lane::side, number);
      arrival = stamped_ ? writer_.end_span(Lane::side) : writer_.mark(Lane::side);
    }
    arrivals_.push_back(arrival);
  }

  bool forward_is_due() const {
    return work_.overlaps_forward && !updates_at_end_ && forward_left_ > 0 &&
           buckets_needed_[forward_left_ - 1] <= arrivals_.size();
  }

  void add_forward(std::size_t buckets) {
    await_buckets(buckets);
    for (const std::size_t call : work_.forward[--forward_left_])
      writer_.launch(Lane::compute, call);
    if (stamped_) writer_.end_span(Lane::compute);
  }

  void await_buckets(std::size_t count) {
    if (count > buckets_awaited_) writer_.wait(Lane::compute, arrivals_[count - 1]);
    buckets_awaited_ = std::max(buckets_awaited_, count);
  }

  const StepWork& work_;
  Schedule& schedule_;
  ScheduleWriter writer_;
  bool stamped_, updates_at_end_;
  std::vector<std::size_t> buckets_needed_;  // for each layer, to have all of its gradient
  std::size_t forward_left_;
  std::vector<Mark> arrivals_;  // for each bucket so far
  std::size_t buckets_awaited_ = 0;
  Mark latest_ready_ = kOrigin;
  Mark release_ = kOrigin;
  std::size_t release_layer_ = 0;
  double release_delay_us_ = 0;
};

}  // namespace

Schedule build_schedule(const StepWork& work, Stamps stamps) {
  Schedule schedule{.stamps = stamps};
  StepBuilder(work, schedule).build();
  return schedule;
}

}  // namespace overlap::inline tune
