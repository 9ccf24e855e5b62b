// ZeRO-3's step. DeepSpeed gathers and frees parameters as the passes enter and leave modules, by a
// trace of an earlier micro-batch. Its keys mean:
// - reduce_bucket_size: a reduce-scatter goes when the next gradient would overfill the bucket.
// - stage3_prefetch_bucket_size: a module gathers its own parameters, then this many more elements.
// - stage3_max_live_parameters: prefetching stops while this many are gathered.
// - stage3_max_reuse_distance: a parameter is kept if fewer elements come before its next use.
// - stage3_param_persistence_threshold: a parameter up to this size is gathered after the update.

#include <algorithm>
#include <map>
#include <utility>

#include "bench/policies/deepspeed_config.hpp"
#include "bench/policies/memory_count.hpp"
#include "bench/policies/module_visits.hpp"
#include "bench/policies/sharding.hpp"
#include "bench/policies/step.hpp"

namespace overlap {
namespace {

/// What happens at one visit, in this order.
struct Traffic {
  Parameters fetched, prefetched, released;
};

/// Decides what is gathered and freed at each visit.
class Coordinator {
 public:
  Coordinator(const std::vector<Visit>& visits, const std::vector<Bytes>& elements,
              const Zero3Settings& settings)
      : visits_(visits), elements_(elements), settings_(settings) {
    for (std::size_t visit = 0; visit < visits.size(); ++visit) {
      for (const std::size_t parameter : visits[visit].parameters)
        uses_.push_back({visit, parameter});
    }
  }

  bool persists(std::size_t parameter) const {
    return elements_[parameter] <= settings_.persistence;
  }

  /// The first call decides for good what each visit frees.
  std::vector<Traffic> run_micro_batch(bool has_persistent) {
    present_.assign(elements_.size(), false);
    for (std::size_t parameter = 0; parameter < elements_.size(); ++parameter)
      present_[parameter] = has_persistent && persists(parameter);
    passed_.assign(elements_.size(), 0);
    next_use_ = 0;
    live_ = 0;
    std::vector<Traffic> all;
    for (std::size_t visit = 0; visit < visits_.size(); ++visit) {
      Traffic& traffic = all.emplace_back();
      for (const std::size_t parameter : visits_[visit].parameters)
        gather(parameter, traffic.fetched);
      while (next_use_ < uses_.size() && uses_[next_use_].visit <= visit) pass_use();
      prefetch(traffic.prefetched);
      if (releases_.size() == visit) releases_.push_back(to_release(visit));
      traffic.released = releases_[visit];
      for (const std::size_t parameter : traffic.released) present_[parameter] = false;
      live_ -= total(traffic.released);
    }
    return all;
  }

 private:
  struct Use {
    std::size_t visit, parameter;
  };

  Bytes total(const Parameters& parameters) const {
    Bytes sum = 0;
    for (const std::size_t parameter : parameters) sum += elements_[parameter];
    return sum;
  }

  /// Returns the elements that this adds.
  Bytes gather(std::size_t parameter, Parameters& message) {
    if (present_[parameter]) return 0;
    present_[parameter] = true;
    live_ += elements_[parameter];
    message.push_back(parameter);
    return elements_[parameter];
  }

  std::size_t pass_use() {
    const auto [visit, parameter] = uses_[next_use_++];
    passed_[parameter] = visit;
    return parameter;
  }

  void prefetch(Parameters& message) {
    const Bytes room = settings_.max_live - std::min(live_, settings_.max_live);
    const Bytes enough = std::min(room, settings_.prefetch_bucket);
    for (Bytes taken = 0; next_use_ < uses_.size() && taken < enough;)
      taken += gather(pass_use(), message);
  }

  /// Whether a later module has it before `reuse_distance` elements have gone by. For a leaf's
  /// parameter DeepSpeed counts all that lies inside each module, and for any other it overlooks
  /// the leaves.
  bool is_reused_soon(std::size_t parameter, std::size_t visit) const {
    const bool counts_inside = visits_[visit].is_leaf;
    Bytes distance = 0;
    for (const Visit& later : std::span(visits_).subspan(visit + 1)) {
      if (distance >= settings_.reuse_distance) break;
      if (later.is_leaf && !counts_inside) continue;
      const Parameters& counted = counts_inside ? later.inside : later.parameters;
      if (std::ranges::count(counted, parameter) > 0) return true;
      distance += total(counted);
    }
    return false;
  }

  Parameters to_release(std::size_t visit) const {
    Parameters parameters = visits_[visit].parameters;
    // DeepSpeed has already counted on to the next visit when a module ends.
    std::erase_if(parameters, [&](std::size_t each) {
      return persists(each) || passed_[each] > visit + 1 || is_reused_soon(each, visit);
    });
    return parameters;
  }

  const std::vector<Visit>& visits_;
  const std::vector<Bytes>& elements_;
  Zero3Settings settings_;
  std::vector<Use> uses_;             // the queue that prefetching takes from
  std::vector<Parameters> releases_;  // for each visit
  std::vector<bool> present_;         // or on its way
  std::vector<std::size_t> passed_;   // the latest visit for which the queue has given it up
  std::size_t next_use_ = 0;
  Bytes live_ = 0;
};

class PartitionedStep {
 public:
  PartitionedStep(const Model& model, const SchemeSpec& policy, const Job& job,
                  const std::vector<Bucket>& buckets)
      : model_(model),
        job_(job),
        buckets_(buckets),
        writer_(model, job),
        visits_(visits_of(model)),
        gathered_(gathered_type(model, job)) {
    if (visits_.empty())
      throw InputError(
          "zero3 needs the order of the model's modules. Give a Hugging Face model, or export "
          "yours again without --measure");
    std::vector<Bytes> elements;
    for (const Layer& layer : model)
      elements.push_back(layer.grad_bytes / element_bytes(job.dtype));
    for (const Bytes count : elements) padded_.push_back(round_up(count, ranks()));
    const Zero3Settings settings = zero3_settings(policy, job);
    Coordinator coordinator(visits_, elements, settings);
    // The run's second micro-batch has the persistent parameters only if an update came before it.
    coordinator.run_micro_batch(job.micro_batches == 1);
    traffic_ = coordinator.run_micro_batch(true);
    Parameters all;
    for (std::size_t layer = 0; layer < model.size(); ++layer) {
      if (elements[layer] == 0) continue;
      all.push_back(layer);
      if (coordinator.persists(layer)) persistent_.push_back(layer);
    }
    std::ranges::sort(persistent_, {}, [&](std::size_t layer) { return model[layer].position; });
    share_ = padded(all) / ranks();
    memory_.allocate(share_, stored_type(model, job));
    if (gathered_ != stored_type(model, job))
      memory_.allocate(share_, gathered_);  // beside the master copy
    memory_.allocate(share_, gathered_);    // of the gradients
    memory_.allocate(padded(persistent_) + settings.reduce_bucket, gathered_);
  }

  Program write() && {
    // All micro-batches are alike, so one can stand for them.
    const int stands_for =
        job_.may_extrapolate && job_.update != Update::per_bucket ? job_.micro_batches : 1;
    for (int done = stands_for; done <= job_.micro_batches; done += stands_for) {
      writer_.begin(
          {.is_last = done == job_.micro_batches && stands_for == 1, .stands_for = stands_for});
      micro_batch();
    }
    writer_.begin({});
    send({Phase::update, CollectiveKind::all_reduce, DataType::fp32, DataType::fp32,
          2});  // the norm, a double
    writer_.update_at_end(share_);
    for (const std::size_t parameter : persistent_) send(gather_of(Phase::update, {parameter}));
    Program step = std::move(writer_).finish();
    memory_.write_to(step);
    return step;
  }

 private:
  Bytes ranks() const { return static_cast<Bytes>(job_.ranks); }

  Bytes padded(const Parameters& parameters) const {
    Bytes sum = 0;
    for (const std::size_t parameter : parameters) sum += padded_[parameter];
    return sum;
  }

  /// After all that compute has so far. Returns its operation.
  std::size_t send(Transfer transfer) {
    latest_transfer_ = writer_.add(std::move(transfer));
    return writer_.add({OperationKind::collective, Stream::comm, latest_transfer_,
                        writer_.latest(Stream::compute)});
  }

  Transfer gather_of(Phase phase, const Parameters& parameters) const {
    Transfer transfer{phase, CollectiveKind::all_gather, gathered_, gathered_, padded(parameters)};
    for (const std::size_t layer : parameters)
      transfer.pieces.push_back({layer, 0, model_[layer].grad_bytes});
    return transfer;
  }

  void gather(Phase phase, const Parameters& parameters) {
    if (parameters.empty()) return;
    const std::size_t operation = send(gather_of(phase, parameters));
    memory_.allocate(padded(parameters), gathered_);
    for (const std::size_t parameter : parameters)
      arriving_[parameter] = {operation, latest_transfer_};
  }

  /// A gather of several parameters lands in one buffer, and they are copied out of it together.
  void await(std::size_t parameter) {
    const auto found = arriving_.extract(parameter);
    if (!found) return;
    const auto [operation, number] = found.mapped();
    writer_.await(operation);
    const Transfer& transfer = writer_.transfer(number);
    if (transfer.pieces.size() == 1) return;
    for (const Piece& piece : transfer.pieces) arriving_.erase(piece.layer);
    memory_.allocate(transfer.elements, gathered_);
    memory_.release(transfer.elements, gathered_);
    writer_.add_copy(OperationKind::copy_out, Stream::compute, number, transfer.elements);
  }

  void leave_module() { memory_.release(padded(std::exchange(leaving_, {})), gathered_); }

  void run_layer(Phase phase, std::size_t layer) {
    for (; visit_ < visits_.size() && visits_[visit_].phase == phase &&
           visits_[visit_].layer == layer;
         ++visit_) {
      leave_module();
      gather(phase, traffic_[visit_].fetched);
      // A prefetch is issued after the wait, but does not itself wait for the GPU.
      gather(phase, traffic_[visit_].prefetched);
      for (const std::size_t parameter : visits_[visit_].parameters) await(parameter);
      leaving_ = traffic_[visit_].released;
    }
    memory_.enter(model_[layer]);
    writer_.add_layer(phase, layer);
  }

  /// Its gradients are copied into the bucket, and from there into each rank's order, beside
  /// compute.
  void reduce(const Bucket& bucket) {
    Bytes elements = 0;
    for (const Piece& piece : bucket.pieces) elements += padded_[piece.layer];
    const std::size_t transfer = writer_.add({Phase::backward, CollectiveKind::reduce_scatter,
                                              job_.dtype, job_.dtype, elements, bucket.pieces});
    writer_.add_copy(OperationKind::copy_in, Stream::second_side, transfer, elements,
                     writer_.latest(Stream::compute));
    const std::size_t filled =
        writer_.add_copy(OperationKind::copy_in, Stream::second_side, transfer, elements);
    writer_.add({OperationKind::collective, Stream::comm, transfer, filled});
    writer_.update_bucket(transfer, elements / ranks());
    memory_.allocate(elements, job_.dtype);
    memory_.release(elements, job_.dtype);
  }

  void micro_batch() {
    visit_ = 0;
    for (std::size_t layer = model_.size(); layer-- > 0;) run_layer(Phase::forward, layer);
    auto bucket = buckets_.begin();
    for (std::size_t layer = 0; layer < model_.size(); ++layer) {
      run_layer(Phase::backward, layer);
      memory_.allocate(padded_[layer], gathered_);  // its gradient, on the way to the bucket
      for (; bucket != buckets_.end() && bucket->after_layer == layer; ++bucket) reduce(*bucket);
      memory_.release(padded_[layer], gathered_);
    }
    leave_module();
    writer_.await_all();
  }

  struct Arrival {
    std::size_t operation, transfer;
  };

  const Model& model_;
  const Job& job_;
  const std::vector<Bucket>& buckets_;
  StepWriter writer_;
  MemoryCount memory_;
  std::vector<Visit> visits_;
  std::vector<Traffic> traffic_;  // for each visit
  DataType gathered_;
  std::vector<Bytes> padded_;  // each layer's elements, to a multiple of the ranks
  Bytes share_ = 0;            // of all those
  Parameters persistent_;
  std::size_t visit_ = 0, latest_transfer_ = 0;
  std::map<std::size_t, Arrival> arriving_;  // for each parameter in flight
  Parameters leaving_;                       // what the present module frees
};

}  // namespace

Program partitioned_step(const Model& model, const SchemeSpec& policy, const Job& job,
                         const std::vector<Bucket>& buckets) {
  return PartitionedStep(model, policy, job, buckets).write();
}

}  // namespace overlap
