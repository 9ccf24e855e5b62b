#include <algorithm>

#include "bench/policies/frameworks.hpp"
#include "bench/policies/step.hpp"
#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

/// A micro-batch's backward pass, and the forward pass that follows it.
class BucketPasses {
 public:
  /// With no `buckets`, it keeps its gradients for a later one to reduce.
  BucketPasses(const Model& model, const SchemeSpec& policy, const Job& job,
               const std::vector<Bucket>& buckets, StepWriter& writer)
      : model_(model),
        policy_(policy),
        job_(job),
        buckets_(buckets),
        rules_(rules_for(policy.kind, job)),
        writer_(writer),
        copies_in_(model.size()),
        buckets_needed_(model.size()),
        forward_left_(model.size()) {
    const auto collective = rules_.gathers == Gathers::each_bucket ? CollectiveKind::reduce_scatter
                                                                   : CollectiveKind::all_reduce;
    for (const Bucket& bucket : buckets) {
      transfers_.push_back(writer_.add({Phase::backward, collective, job.dtype,
                                        job.is_halved() ? DataType::fp16 : job.dtype,
                                        elements(bucket.bytes()), bucket.pieces}));
      for (const Piece& piece : bucket.pieces) buckets_needed_[piece.layer] = transfers_.size();
      if (rules_.copies != Copies::each_gradient) continue;
      const std::vector<Operation> copies =
          gradient_copies(OperationKind::copy_in, transfers_.size() - 1);
      for (std::size_t i = 0; i < copies.size(); ++i)
        copies_in_[bucket.pieces[i].layer] = copies[i];
    }
  }

  void write() && {
    backward();
    if (rules_.reports_unused && !buckets_.empty()) send_count(Phase::backward, parameters());
    if (rules_.copies == Copies::each_gradient) copy_gradients_back();
    if (writer_.batch().is_last)
      update();
    else
      writer_.await_all();
    while (forward_left_ > 0) forward();
  }

 private:
  Bytes elements(Bytes bytes) const { return bytes / element_bytes(job_.dtype); }
  Bytes ranks() const { return static_cast<Bytes>(job_.ranks); }
  Bytes own_share(Bytes count) const {
    return rules_.gathers == Gathers::none ? count : count / ranks();
  }

  void update() {
    if (rules_.gathers == Gathers::all_at_once)
      send_count(Phase::update, 1);  // the gradients' norm
    writer_.update_at_end(own_share(elements(gradient_bytes(model_))));
    if (!forward_overlaps()) writer_.await_all();
    if (rules_.gathers == Gathers::all_at_once) gather_all();
    if (rules_.gathers == Gathers::each_bucket) gather_buckets();
  }

  Bytes parameters() const {
    return static_cast<Bytes>(
        std::ranges::count_if(model_, [](const Layer& layer) { return layer.grad_bytes > 0; }));
  }

  /// A scheduler lets a layer's next forward pass start once its own gradient has arrived.
  bool forward_overlaps() const {
    return has_credit(policy_.kind) && job_.update != Update::at_end && writer_.batch().is_last;
  }

  std::vector<Operation> gradient_copies(OperationKind kind, std::size_t bucket) const {
    std::vector<Operation> copies;
    Bytes offset = 0;
    for (const Piece& piece : buckets_[bucket].pieces) {
      copies.push_back({.kind = kind,
                        .stream = Stream::compute,
                        .subject = transfers_[bucket],
                        .offset = offset,
                        .elements = elements(piece.bytes),
                        .type = job_.dtype});
      offset += elements(piece.bytes);
    }
    return copies;
  }

  void backward() {
    for (std::size_t layer = 0; layer < model_.size(); ++layer) {
      std::size_t ready = writer_.add_layer(Phase::backward, layer);
      if (rules_.adds_whole_gradients && !writer_.batch().is_first && model_[layer].grad_bytes > 0)
        ready = writer_.add_accumulation(Stream::compute, model_[layer].grad_bytes);
      if (const std::optional<Operation>& copy = copies_in_[layer]) ready = writer_.add(*copy);
      while (arrivals_.size() < buckets_.size() &&
             buckets_[arrivals_.size()].after_layer == layer) {
        // Between the buckets, or a full stream of collectives would keep the host from the layers.
        while (layer + 1 == model_.size() && forward_is_due()) forward();
        reduce_next(ready);
      }
    }
  }

  void reduce_next(std::size_t ready) {
    using enum OperationKind;
    const std::size_t number = transfers_[arrivals_.size()];
    const Bucket& bucket = buckets_[arrivals_.size()];
    const Transfer& transfer = writer_.transfer(number);
    std::optional<std::size_t> release = ready;
    if (const auto previous = writer_.latest(Stream::comm); previous && rules_.waits_for_previous) {
      writer_.await(*previous);
      release = writer_.latest(Stream::compute);
    }
    const Bytes received = transfer.collective == CollectiveKind::all_reduce
                               ? transfer.elements
                               : transfer.elements / ranks();
    for (const auto& [kind, present] : {std::pair(narrow, job_.is_halved()),
                                        {copy_in, bucket.copied},
                                        {collective, true},
                                        {copy_out, bucket.copied},
                                        {widen, job_.is_halved()}}) {
      if (!present) continue;
      writer_.add({.kind = kind,
                   .stream = Stream::comm,
                   .subject = number,
                   .after = release,
                   .delay_us = bucket.delay_us,
                   .elements = kind == widen ? received : transfer.elements,
                   .type = transfer.sent});
    }
    arrivals_.push_back(writer_.update_bucket(number, own_share(transfer.elements)));
  }

  void copy_gradients_back() {
    for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
      writer_.await(arrivals_[bucket]);
      for (const Operation& copy : gradient_copies(OperationKind::copy_out, bucket))
        writer_.add(copy);
    }
  }

  /// After all that compute has so far.
  std::size_t send(Transfer transfer) {
    return writer_.add({OperationKind::collective, Stream::comm, writer_.add(std::move(transfer)),
                        writer_.latest(Stream::compute)});
  }

  /// Four bytes each.
  void send_count(Phase phase, Bytes count) {
    send({phase, CollectiveKind::all_reduce, DataType::fp32, DataType::fp32, count});
  }

  std::size_t gather(Phase phase, Bytes count, std::vector<Piece> pieces) {
    const DataType type = job_.param_dtype.value_or(job_.dtype);
    return send({phase, CollectiveKind::all_gather, type, type, count, std::move(pieces)});
  }

  void gather_all() {
    std::vector<Piece> pieces;
    for (const Bucket& bucket : buckets_)
      pieces.insert(pieces.end(), bucket.pieces.begin(), bucket.pieces.end());
    // DeepSpeed starts each rank's share on four bytes of 16-bit weights.
    writer_.await(gather(Phase::update, round_up(elements(gradient_bytes(model_)), 2 * ranks()),
                         std::move(pieces)));
  }

  void gather_buckets() {
    std::vector<Bucket> packed = buckets_;
    sort_by(packed, &Bucket::index);
    if (policy_.prefetch == 0) {
      for (const Bucket& bucket : packed)
        gather(Phase::update, elements(bucket.bytes()), bucket.pieces);
      return writer_.await_all();
    }
    // Megatron starts the next bucket's gather when a layer has waited for this one's.
    std::ranges::reverse(packed);
    std::vector<std::size_t> gathers_needed(model_.size());
    for (std::size_t i = 0; i < packed.size(); ++i) {
      for (const Piece& piece : packed[i].pieces) gathers_needed[piece.layer] = i + 1;
    }
    std::vector<std::size_t> issued;
    const auto issue = [&] {
      if (issued.size() == packed.size()) return;
      const Bucket& next = packed[issued.size()];
      issued.push_back(gather(Phase::forward, elements(next.bytes()), next.pieces));
    };
    issue();
    for (std::size_t awaited = 0; forward_left_ > 0; forward()) {
      for (; awaited < gathers_needed[forward_left_ - 1]; ++awaited) {
        writer_.await(issued[awaited]);
        issue();
      }
    }
  }

  bool forward_is_due() const {
    return forward_overlaps() && forward_left_ > 0 &&
           buckets_needed_[forward_left_ - 1] <= arrivals_.size();
  }

  void forward() {
    const std::size_t layer = --forward_left_;
    if (buckets_needed_[layer] > 0) writer_.await(arrivals_[buckets_needed_[layer] - 1]);
    writer_.add_layer(Phase::forward, layer);
  }

  const Model& model_;
  const SchemeSpec& policy_;
  const Job& job_;
  const std::vector<Bucket>& buckets_;
  const Framework& rules_;
  StepWriter& writer_;
  std::vector<std::size_t> transfers_;               // for each bucket
  std::vector<std::optional<Operation>> copies_in_;  // for each layer
  std::vector<std::size_t> buckets_needed_;          // for each layer, to have all of its gradient
  std::vector<std::size_t> arrivals_;                // for each bucket so far, its last operation
  std::size_t forward_left_;
};

}  // namespace

Program bucket_step(const Model& model, const SchemeSpec& policy, const Job& job,
                    const std::vector<Bucket>& buckets) {
  const std::vector<Bucket> none;
  StepWriter writer(model, job);
  for (const MicroBatch& batch : micro_batches_of(job)) {
    writer.begin(batch);
    const bool reduces = batch.is_last || sync_of(policy, job) == Sync::each;
    BucketPasses(model, policy, job, reduces ? buckets : none, writer).write();
  }
  return std::move(writer).finish();
}

}  // namespace overlap
