// FSDP2's step, by the rules of PyTorch 2.16. Dimension 0 is padded to a multiple of the ranks, and
// the gathers and reduce-scatters share one high-priority stream.
// - Forward gathers the root and then each unit, at most two ahead of compute, or `prefetch` ahead.
//   Compute copies each unit out before it runs.
// - Backward gathers each resharded unit again, one ahead or `prefetch`; the root stays gathered.
//   Compute waits for the previous reduce-scatter, and then copies the gradients into the next.
// - HSDP all-reduces each rank's share on a second communicator, at normal priority.
// - The Trainer keeps the final norm and the head gathered after forward. A tied embedding joins
//   their unit, which is then gathered first and reduced last.

#include <algorithm>
#include <map>
#include <utility>

#include "bench/policies/frameworks.hpp"
#include "bench/policies/memory_count.hpp"
#include "bench/policies/sharding.hpp"
#include "bench/policies/step.hpp"

namespace overlap {
namespace {

/// `later` follows `unit` in the forward pass.
bool repeats(const ShardedUnit& unit, const ShardedUnit& later, const Model& model) {
  const auto layers_of = [&](const ShardedUnit& each) {
    return std::span(model).subspan(each.first_layer,
                                    each.gradients.after_layer + 1 - each.first_layer);
  };
  return unit.first_layer == later.gradients.after_layer + 1 && unit.elements == later.elements &&
         std::ranges::equal(layers_of(unit), layers_of(later), costs_the_same);
}

/// For how many each layer stands, or 0 for one that is left out. In a row of like units, those at
/// the ends are replayed, since the gathers run ahead across them. Of 32 with the usual prefetch,
/// the third stands for 28.
std::vector<int> layer_counts(const Model& model, SchemeSpec policy, const Job& job) {
  std::vector<int> counts(model.size(), 1);
  // The Trainer's embedding and head travel beside only the first few of the root's blocks. The
  // replicas' all-reduces can fall further behind with every block, and no block waits for them.
  if (!job.may_extrapolate || policy.replicas > 1 ||
      (policy.group == 0 && framework_of(policy.kind).is_trainer))
    return counts;
  policy.group = std::max(policy.group, 1);  // the root's blocks repeat too
  const std::vector<ShardedUnit> units = shard_model(model, policy, job).units;
  const auto ends = static_cast<std::size_t>(std::max(policy.prefetch, 1)) + 1;
  for (std::size_t first = 0, end = 1; first < units.size(); first = end++) {
    while (end < units.size() && repeats(units[end - 1], units[end], model)) ++end;
    for (std::size_t i = first + ends; i + ends < end; ++i) {
      for (std::size_t layer = units[i].first_layer; layer <= units[i].gradients.after_layer;
           ++layer)
        counts[layer] = i == first + ends ? static_cast<int>(end - first - 2 * ends) : 0;
    }
  }
  return counts;
}

/// Follows FSDP2's host, and counts what it allocates and frees on the way.
class ShardedStep {
 public:
  ShardedStep(const Model& model, const SchemeSpec& policy, const Job& job)
      : model_(model),
        policy_(policy),
        job_(job),
        writer_(model, job),
        counts_(layer_counts(model, policy, job)),
        shards_(static_cast<Bytes>(shards_of(policy, job))),
        sync_(sync_of(policy, job)),
        stored_(stored_type(model, job)),
        gathered_(gathered_type(model, job)),
        reduced_(job.dtype) {
    const ShardedModel sharded = shard_model(model, policy, job);
    const auto state_of = [&](const ShardedUnit& unit) {
      const Bytes trained = unit.gradients.bytes() / element_bytes(reduced_);
      own_elements_ += trained / shards_;
      memory_.allocate(unit.stored_bytes / shards_);
      return UnitState{unit, trained};
    };
    for (const ShardedUnit& unit : sharded.outer) outer_.push_back(state_of(unit));
    for (const ShardedUnit& unit : sharded.units) {
      UnitState state = state_of(unit);
      if (counts_[unit.first_layer] == 0) continue;
      starting_at_[unit.first_layer] = ending_at_[unit.gradients.after_layer] = units_.size();
      units_.push_back(std::move(state));
    }
  }

  Program write() && {
    for (const MicroBatch& batch : micro_batches_of(job_)) {
      writer_.begin(batch);
      forward();
      backward();
      if (!batch.is_last) end_micro_batch();
    }
    writer_.update_at_end(own_elements_);
    Program step = std::move(writer_).finish();
    if (!step.is_extrapolated()) memory_.write_to(step);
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

  /// False with a replica on each rank.
  bool is_sharded() const { return shards_ > 1 || policy_.replicas == 1; }
  bool reduces() const { return writer_.batch().is_last || sync_ != Sync::last; }
  /// Whether earlier micro-batches have left whole gradients, in the reduction's type.
  bool has_whole_sums() const { return !writer_.batch().is_first && sync_ == Sync::last; }
  /// Or else their own share of the gradients, in the weights' type.
  bool has_sharded_sums() const { return !writer_.batch().is_first && sync_ == Sync::each; }

  void forward() {
    phase_ = Phase::forward;
    for (UnitState& unit : outer_) make_whole(unit);
    std::size_t next = 0;
    for (std::size_t layer = model_.size(); layer-- > 0;) {
      if (counts_[layer] == 0) continue;
      writer_.stand_for(counts_[layer]);
      if (next < units_.size() && units_[next].gradients.after_layer == layer) {
        make_whole(units_[next++]);
        const std::size_t end =
            std::min(next + static_cast<std::size_t>(policy_.prefetch), units_.size());
        for (std::size_t ahead = next; ahead < end; ++ahead) gather(units_[ahead]);
      }
      memory_.enter(model_[layer]);
      writer_.add_layer(Phase::forward, layer);
      if (policy_.reshard != Reshard::on || !starting_at_.contains(layer)) continue;
      if (UnitState& unit = units_[starting_at_.at(layer)]; !unit.is_head) reshard(unit);
    }
    memory_.release(std::exchange(lingering_, 0), gathered_);
  }

  void backward() {
    phase_ = Phase::backward;
    for (const UnitState& unit : outer_) reserve_gradients(unit);
    if (!units_.empty()) gather(units_.back());
    const auto depth = static_cast<std::size_t>(std::max(policy_.prefetch, 1));
    for (std::size_t layer = 0; layer < model_.size(); ++layer) {
      if (counts_[layer] == 0) continue;
      writer_.stand_for(counts_[layer]);
      if (starting_at_.contains(layer)) {
        const std::size_t i = starting_at_.at(layer);
        make_whole(units_[i]);
        for (std::size_t ahead = 1; ahead <= std::min(depth, i); ++ahead) gather(units_[i - ahead]);
        reserve_gradients(units_[i]);
      }
      run_backward(layer);
      if (ending_at_.contains(layer) && !units_[ending_at_.at(layer)].is_embedding)
        end_backward(units_[ending_at_.at(layer)]);
    }
    for (UnitState& unit : outer_) end_backward(unit);
    if (!units_.empty() && units_.front().is_embedding) end_backward(units_.front());
  }

  void reserve_gradients(const UnitState& unit) {
    if (!has_whole_sums()) memory_.reserve(unit.trained, gathered_);
  }

  void run_backward(std::size_t number) {
    const Layer& layer = model_[number];
    const Bytes elements = layer.grad_bytes / element_bytes(layer.dtype.value_or(reduced_));
    memory_.made(elements, gathered_);
    memory_.enter(layer);
    writer_.add_layer(Phase::backward, number);
    if (!has_whole_sums()) return;
    memory_.allocate(elements, gathered_);  // until it has been added to the sum
    memory_.release(elements, gathered_);
  }

  /// Backward ends with a wait for its reductions, and the next gathers wait for that.
  void end_micro_batch() {
    writer_.await_all();
    memory_.release(std::exchange(reducing_, 0) + std::exchange(all_reduced_, 0), reduced_);
    earlier_copy_out_ = latest_copy_out_ = writer_.latest(Stream::compute);
  }

  std::size_t add_within_replica(CollectiveKind collective, DataType type, Bytes elements,
                                 const UnitState& unit) {
    Transfer transfer{phase_, collective, type, type, elements, unit.gradients.pieces};
    if (policy_.replicas > 1) transfer.peers = {static_cast<int>(shards_), 1};
    transfer.communicator = "shard";
    return writer_.add(std::move(transfer));
  }

  std::size_t add_across_replicas(const UnitState& unit) {
    Transfer transfer{phase_, CollectiveKind::all_reduce, reduced_, reduced_,
                      unit.trained / shards_};
    if (!is_sharded()) transfer.pieces = unit.gradients.pieces;  // it is then their one reduction
    transfer.peers = {policy_.replicas, static_cast<int>(shards_)};
    transfer.communicator = "replicate";
    return writer_.add(std::move(transfer));
  }

  /// Where FSDP2 would have filled or emptied the buffer of a collective.
  std::size_t copy_locally(Stream stream, Bytes elements, DataType type,
                           std::optional<std::size_t> after = {}) {
    return writer_.add({.kind = OperationKind::copy_out,
                        .stream = stream,
                        .after = after,
                        .elements = elements,
                        .type = type});
  }

  void gather(UnitState& unit) {
    if (unit.elements == 0 || unit.is_whole || unit.in_flight || !is_sharded()) return;
    const std::size_t transfer =
        add_within_replica(CollectiveKind::all_gather, gathered_, unit.elements, unit);
    // It takes the buffer of an earlier gather. Forward keeps one more, so as to run ahead.
    const auto buffer_is_free = phase_ == Phase::forward ? earlier_copy_out_ : latest_copy_out_;
    const auto copy_in = [&] {
      return writer_.add_copy(OperationKind::copy_in, Stream::second_side, transfer,
                              unit.elements / shards_, buffer_is_free);
    };
    if (gathered_ != stored_) copy_in();  // the cast
    const std::size_t staged = copy_in();
    unit.in_flight = {transfer,
                      writer_.add({OperationKind::collective, Stream::comm, transfer, staged})};
    memory_.allocate(unit.elements, gathered_);
  }

  void make_whole(UnitState& unit) {
    if (!is_sharded() && unit.elements > 0 && !std::exchange(unit.is_whole, true)) {
      copy_locally(Stream::compute, unit.elements, gathered_);
      memory_.allocate(unit.elements, gathered_);
    }
    gather(unit);
    const std::optional<UnitState::Gather> arriving = std::exchange(unit.in_flight, std::nullopt);
    if (!arriving) return;
    writer_.await(arriving->operation);
    earlier_copy_out_ =
        std::exchange(latest_copy_out_, writer_.add_copy(OperationKind::copy_out, Stream::compute,
                                                         arriving->transfer, unit.elements));
    unit.is_whole = true;
    memory_.release(std::exchange(lingering_, 0), gathered_);
    memory_.allocate(unit.elements, gathered_);
    if (phase_ == Phase::forward)
      lingering_ = unit.elements;
    else
      memory_.release(unit.elements, gathered_);
  }

  void reshard(UnitState& unit) {
    unit.is_whole = false;
    memory_.release(unit.elements, gathered_);
  }

  void end_backward(UnitState& unit) {
    if (policy_.reshard != Reshard::never || writer_.batch().is_last) reshard(unit);
    if (unit.trained == 0) return;
    if (has_whole_sums())
      writer_.add_accumulation(Stream::compute, unit.trained * element_bytes(reduced_));
    if (reduces()) return reduce(unit);
    if (has_whole_sums()) return;
    memory_.release(unit.trained, gathered_);
    memory_.allocate(unit.trained, reduced_);
  }

  void reduce(const UnitState& unit) {
    // There is one input buffer, which the previous reduction must give back.
    if (latest_reduction_) writer_.await(*latest_reduction_);
    memory_.release(std::exchange(reducing_, unit.trained), reduced_);
    memory_.allocate(unit.trained, reduced_);
    memory_.release(unit.trained, has_whole_sums() ? reduced_ : gathered_);  // its whole gradients
    const Bytes share = unit.trained / shards_;
    if (policy_.replicas > 1) return reduce_over_replicas(unit);
    memory_.allocate(share, stored_);
    store_gradients(Stream::comm, scatter(unit), share);
  }

  /// Returns its transfer, or kNoSubject where there is nothing to scatter.
  std::size_t scatter(const UnitState& unit) {
    if (!is_sharded()) {
      const std::size_t filled = copy_locally(Stream::compute, unit.trained, reduced_);
      latest_reduction_ = copy_locally(Stream::second_side, unit.trained, reduced_, filled);
      return kNoSubject;
    }
    const std::size_t transfer =
        add_within_replica(CollectiveKind::reduce_scatter, reduced_, unit.trained, unit);
    const std::size_t filled =
        writer_.add_copy(OperationKind::copy_in, Stream::compute, transfer, unit.trained);
    latest_reduction_ = writer_.add({OperationKind::collective, Stream::comm, transfer, filled});
    return transfer;
  }

  /// The all-reduce waits for its own reduce-scatter alone, and only the end of backward for it.
  void reduce_over_replicas(const UnitState& unit) {
    const Bytes share = unit.trained / shards_;
    const Stream scattering = is_sharded() ? Stream::comm : Stream::second_side;
    const std::size_t scattered = scatter(unit);
    memory_.allocate(share, reduced_);
    if (sync_ == Sync::shard && !writer_.batch().is_first) {
      writer_.add_accumulation(scattering, share * element_bytes(reduced_), scattered);
      memory_.release(share, reduced_);
    }
    if (sync_ == Sync::shard && !writer_.batch().is_last) return;
    const std::size_t transfer = add_across_replicas(unit);
    writer_.add(
        {OperationKind::collective, Stream::second_comm, transfer, writer_.latest(scattering)});
    // Its buffer becomes the gradients if it can, and is otherwise held until backward ends.
    if (reduced_ != stored_ || has_sharded_sums()) {
      all_reduced_ += share;
      memory_.allocate(share, stored_);
    }
    store_gradients(Stream::second_comm, transfer, share);
  }

  /// After their last collective.
  void store_gradients(Stream stream, std::size_t transfer, Bytes share) {
    if (reduced_ != stored_)
      writer_.add_copy(OperationKind::copy_out, stream, transfer, share);  // the cast
    if (has_sharded_sums()) {
      writer_.add_accumulation(stream, share * element_bytes(stored_), transfer);
      memory_.release(share, stored_);
    }
    writer_.update_bucket(transfer, share);
  }

  const Model& model_;
  const SchemeSpec& policy_;
  const Job& job_;
  StepWriter writer_;
  MemoryCount memory_;
  std::vector<int> counts_;  // from layer_counts()
  Bytes shards_;
  Sync sync_;
  DataType stored_, gathered_, reduced_;
  std::vector<UnitState> outer_, units_;
  std::map<std::size_t, std::size_t> starting_at_, ending_at_;  // the unit at a layer of backward
  Phase phase_ = Phase::forward;
  std::optional<std::size_t> latest_copy_out_, earlier_copy_out_, latest_reduction_;
  Bytes own_elements_ = 0;
  Bytes lingering_ = 0;    // elements of the gather's output that forward has not freed yet
  Bytes reducing_ = 0;     // likewise of a reduction's input
  Bytes all_reduced_ = 0;  // and of the all-reduces' buffers
};

}  // namespace

Program sharded_step(const Model& model, const SchemeSpec& policy, const Job& job) {
  return ShardedStep(model, policy, job).write();
}

}  // namespace overlap
