#include <algorithm>
#include <map>
#include <utility>

#include "bench/policies/step_writer.hpp"
#include "bench/policies/units.hpp"

namespace overlap {
namespace {

/// Follows FSDP2's host, and counts what it allocates and frees on the way.
class ShardedStep {
 public:
  ShardedStep(const Model& model, const SchemeSpec& policy, const Job& job)
      : layers_(model.size()),
        policy_(policy),
        writer_(model, job),
        ranks_(static_cast<Bytes>(job.ranks)),
        stored_(stored_type(model, job)),
        gathered_(gathered_type(model, job)),
        reduced_(job.dtype) {
    const ShardedModel sharded = shard_model(model, policy.group, job);
    const auto state_of = [&](const ShardedUnit& unit) {
      const Bytes trained = unit.gradients.bytes() / element_bytes(reduced_);
      own_elements_ += trained / ranks_;
      held_ += unit.stored_bytes / ranks_;
      return UnitState{unit, trained};
    };
    root_ = state_of(sharded.root);
    for (const ShardedUnit& unit : sharded.units) {
      starting_at_[unit.first_layer] = ending_at_[unit.gradients.after_layer] = units_.size();
      units_.push_back(state_of(unit));
    }
  }

  Program write() && {
    forward();
    backward();
    writer_.update_at_end(own_elements_);
    Program step = std::move(writer_).finish();
    step.memory_bytes = static_cast<double>(peak_);
    step.has_priority = true;
    return step;
  }

 private:
  struct UnitState : ShardedUnit {
    Bytes trained = 0;  // of its elements
    bool is_whole = false;
    struct Gather {
      std::size_t transfer, operation;
    };
    std::optional<Gather> in_flight = {};
  };

  void allocate(Bytes elements, DataType type) {
    peak_ = std::max(peak_, held_ += elements * element_bytes(type));
  }
  void release(Bytes elements, DataType type) { held_ -= elements * element_bytes(type); }

  void forward() {
    make_whole(root_);
    std::size_t next = 0;
    for (std::size_t layer = layers_; layer-- > 0;) {
      if (next < units_.size() && units_[next].gradients.after_layer == layer) {
        make_whole(units_[next++]);
        const std::size_t end =
            std::min(next + static_cast<std::size_t>(policy_.prefetch), units_.size());
        for (std::size_t ahead = next; ahead < end; ++ahead) gather(units_[ahead]);
      }
      writer_.add_layer(Phase::forward, layer);
      if (policy_.reshard && starting_at_.contains(layer)) reshard(units_[starting_at_.at(layer)]);
    }
    release(std::exchange(lingering_, 0), gathered_);
  }

  void backward() {
    phase_ = Phase::backward;
    allocate(root_.trained, gathered_);  // its gradients
    if (!units_.empty()) gather(units_.back());
    const auto depth = static_cast<std::size_t>(std::max(policy_.prefetch, 1));
    for (std::size_t layer = 0; layer < layers_; ++layer) {
      if (starting_at_.contains(layer)) {
        const std::size_t i = starting_at_.at(layer);
        make_whole(units_[i]);
        for (std::size_t ahead = 1; ahead <= std::min(depth, i); ++ahead) gather(units_[i - ahead]);
        allocate(units_[i].trained, gathered_);
      }
      writer_.add_layer(Phase::backward, layer);
      if (ending_at_.contains(layer)) reduce(units_[ending_at_.at(layer)]);
    }
    reduce(root_);
  }

  void gather(UnitState& unit) {
    if (unit.elements == 0 || unit.is_whole || unit.in_flight) return;
    const std::size_t transfer = writer_.add({phase_, CollectiveKind::all_gather, gathered_,
                                              gathered_, unit.elements, unit.gradients.pieces});
    // It takes the buffer of an earlier gather. Forward keeps one more, so as to run ahead.
    const auto buffer_is_free = phase_ == Phase::forward ? earlier_copy_out_ : latest_copy_out_;
    const auto copy_in = [&] {
      return writer_.add_copy(OperationKind::copy_in, Stream::second_side, transfer,
                              unit.elements / ranks_, buffer_is_free);
    };
    if (gathered_ != stored_) copy_in();  // the cast
    const std::size_t staged = copy_in();
    unit.in_flight = {transfer,
                      writer_.add({OperationKind::collective, Stream::comm, transfer, staged})};
    allocate(unit.elements, gathered_);
  }

  void make_whole(UnitState& unit) {
    gather(unit);
    const std::optional<UnitState::Gather> arriving = std::exchange(unit.in_flight, std::nullopt);
    if (!arriving) return;
    writer_.await(arriving->operation);
    earlier_copy_out_ =
        std::exchange(latest_copy_out_, writer_.add_copy(OperationKind::copy_out, Stream::compute,
                                                         arriving->transfer, unit.elements));
    unit.is_whole = true;
    release(std::exchange(lingering_, 0), gathered_);
    allocate(unit.elements, gathered_);
    if (phase_ == Phase::forward)
      lingering_ = unit.elements;
    else
      release(unit.elements, gathered_);
  }

  void reshard(UnitState& unit) {
    unit.is_whole = false;
    release(unit.elements, gathered_);
  }

  void reduce(UnitState& unit) {
    reshard(unit);
    if (unit.trained == 0) return;
    // There is one input buffer, which the previous reduction must give back.
    if (latest_reduction_) writer_.await(*latest_reduction_);
    release(std::exchange(reducing_, unit.trained), reduced_);
    allocate(unit.trained, reduced_);
    release(unit.trained, gathered_);  // its whole gradients
    const Bytes share = unit.trained / ranks_;
    allocate(share, stored_);
    const std::size_t transfer = writer_.add({phase_, CollectiveKind::reduce_scatter, reduced_,
                                              reduced_, unit.trained, unit.gradients.pieces});
    const std::size_t filled =
        writer_.add_copy(OperationKind::copy_in, Stream::compute, transfer, unit.trained);
    latest_reduction_ = writer_.add({OperationKind::collective, Stream::comm, transfer, filled});
    if (reduced_ != stored_)
      writer_.add_copy(OperationKind::copy_out, Stream::comm, transfer, share);  // the cast
    writer_.update_bucket(transfer, share);
  }

  std::size_t layers_;
  const SchemeSpec& policy_;
  StepWriter writer_;
  Bytes ranks_;
  DataType stored_, gathered_, reduced_;
  UnitState root_;
  std::vector<UnitState> units_;
  std::map<std::size_t, std::size_t> starting_at_, ending_at_;  // the unit at a layer of backward
  Phase phase_ = Phase::forward;
  std::optional<std::size_t> latest_copy_out_, earlier_copy_out_, latest_reduction_;
  Bytes own_elements_ = 0;
  Bytes lingering_ = 0;  // elements of the gather's output that forward has not freed yet
  Bytes reducing_ = 0;   // likewise of a reduction's input
  Bytes held_ = 0, peak_ = 0;
};

}  // namespace

Program sharded_step(const Model& model, const SchemeSpec& policy, const Job& job) {
  return ShardedStep(model, policy, job).write();
}

}  // namespace overlap
