// Megatron's step on a model that it splits over tensor- and expert-parallel ranks.
// Tensor parallelism sends two all-reduces in each pass of a block, or with sequence parallelism
// all-gathers and reduce-scatters. Its ranks are neighbours, and those that remain are
// data-parallel. Experts' gradients have buckets of their own, among the ranks with those experts.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "bench/policies/frameworks.hpp"
#include "bench/policies/step.hpp"
#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

/// Rows of the model, in the order of the forward pass.
using ForwardRows = std::vector<std::size_t>;

/// A transformer block, in the parts that the paired schedule interleaves.
struct BlockParts {
  ForwardRows attention, dispatch, experts, combine;

  ForwardRows all() const {
    ForwardRows rows;
    for (const ForwardRows* part : {&attention, &dispatch, &experts, &combine})
      rows.insert(rows.end(), part->begin(), part->end());
    return rows;
  }
};

struct ModelParts {
  explicit ModelParts(const Model& model) {
    for (std::size_t row = model.size(); row-- > 0;) {
      if (model[row].unit.empty()) {
        (blocks.empty() ? embedding : head).push_back(row);
        continue;
      }
      if (model[row].unit != model[row + 1].unit) blocks.emplace_back();
      BlockParts& block = blocks.back();
      const Role role = model[row].split.role;
      (role == Role::dispatch                            ? block.dispatch
       : role == Role::combine || !block.combine.empty() ? block.combine
       : block.dispatch.empty()                          ? block.attention
                                                         : block.experts)
          .push_back(row);
    }
  }

  ForwardRows embedding, head;
  std::vector<BlockParts> blocks;
};

/// One micro-batch's way through the model.
struct SplitPass {
  Phase phase;
  bool has_buckets = false;  // it reduces the gradients, or gathers the weights
  /// Its latest operation, which can be an all-to-all that compute has not waited for yet.
  std::optional<std::size_t> latest = {};
  std::optional<std::size_t> beside_weight = {};  // runs beside the next row's gradient
};

/// Data parallelism is on the first stream of collectives, tensor parallelism on the second, and
/// the all-to-alls on the third.
class SplitStep {
 public:
  SplitStep(const Model& model, const SchemeSpec& policy, const Job& job,
            const std::vector<Bucket>& buckets)
      : model_(model),
        policy_(policy),
        job_(job),
        buckets_(buckets),
        parts_(model),
        is_sharded_(rules_for(policy.kind, job).gathers == Gathers::each_bucket),
        writer_(model, job) {
    for (const Bucket& bucket : buckets) {
      for (const Piece& piece : bucket.pieces) bucket_of_[piece.layer] = &bucket;
    }
  }

  Program write() && {
    policy_.moe_overlap ? paired_micro_batches() : micro_batches_in_turn();
    writer_.await_all();
    sum_over_tensor_ranks();
    writer_.update_at_end(updated_elements());
    if (is_sharded_ && policy_.prefetch == 0) gather_after_update();
    return std::move(writer_).finish();
  }

 private:
  const Parallelism& ranks() const { return job_.parallelism; }
  DataType activations() const { return job_.param_dtype.value_or(DataType::fp32); }
  bool gathers_in_forward() const { return is_sharded_ && policy_.prefetch > 0; }

  void micro_batches_in_turn() {
    for (const MicroBatch& batch : micro_batches_of(job_)) {
      writer_.begin(batch);
      run_alone({Phase::forward, batch.is_first && gathers_in_forward()});
      run_alone({Phase::backward, batch.is_last && !buckets_.empty()});
    }
  }

  void paired_micro_batches() {
    run_alone({Phase::forward, gathers_in_forward()});
    for (int left = job_.micro_batches - 1; left > 0; left -= writer_.batch().stands_for) {
      writer_.begin({false, false, job_.may_extrapolate ? left : 1});
      run_paired();
    }
    writer_.begin({});
    run_alone({Phase::backward, !buckets_.empty()});
  }

  void run_alone(SplitPass pass) {
    const bool is_forward = pass.phase == Phase::forward;
    run(pass, is_forward ? parts_.embedding : parts_.head);
    // Buckets can fall further and further behind, so no block then stands for another.
    for_each_block(!pass.has_buckets, [&](const BlockParts& early, const BlockParts& late) {
      run(pass, (is_forward ? early : late).all());
    });
    run(pass, is_forward ? parts_.head : parts_.embedding);
  }

  /// Each one's all-to-alls run beside the other's compute.
  void run_paired() {
    SplitPass forward{Phase::forward};
    SplitPass backward{Phase::backward};
    run(forward, parts_.embedding);
    run(backward, parts_.head);
    for_each_block(true, [&](const BlockParts& early, const BlockParts& late) {
      run(backward, late.combine);
      run(forward, early.attention);
      run(backward, late.experts);
      run(forward, early.dispatch);
      run(backward, late.dispatch);
      run(forward, early.experts);
      run(forward, early.combine);
      run(backward, late.attention);
    });
    run(forward, parts_.head);
    run(backward, parts_.embedding);
  }

  bool are_alike(const BlockParts& one, const BlockParts& other) const {
    return std::ranges::equal(one.all(), other.all(), [&](std::size_t a, std::size_t b) {
      return costs_the_same(model_[a], model_[b]);
    });
  }

  /// `visit` gets each block with the one that is as far from the other end. Of a run of like
  /// pairs, the second can stand for all but the first and the last.
  template <typename Visit>
  void for_each_block(bool may_skip, Visit visit) {
    const std::vector<BlockParts>& blocks = parts_.blocks;
    const auto mirror = [&](std::size_t i) -> const BlockParts& {
      return blocks[blocks.size() - 1 - i];
    };
    const auto is_like_next = [&](std::size_t i) {
      return i + 1 < blocks.size() && are_alike(blocks[i], blocks[i + 1]) &&
             are_alike(mirror(i), mirror(i + 1));
    };
    for (std::size_t i = 0; i < blocks.size();) {
      std::size_t count = 1;
      if (may_skip && job_.may_extrapolate && i > 0 && is_like_next(i - 1)) {
        while (is_like_next(i + count - 1) && is_like_next(i + count)) ++count;
      }
      writer_.stand_for(static_cast<int>(count));
      visit(blocks[i], mirror(i));
      i += count;
    }
    writer_.stand_for(1);
  }

  void run(SplitPass& pass, ForwardRows rows) {
    if (pass.phase == Phase::backward) std::ranges::reverse(rows);
    for (const std::size_t row : rows) {
      if (pass.phase == Phase::backward && model_[row].split.role == Role::recompute)
        recompute(pass, row);
      run_row(pass, row);
    }
  }

  void run_row(SplitPass& pass, std::size_t row) {
    const Split& split = model_[row].split;
    if (split.role == Role::dispatch || split.role == Role::combine)
      return exchange_tokens(pass, split);
    if (pass.latest) writer_.await(*pass.latest);
    pass.phase == Phase::forward ? forward(pass, row) : backward(pass, row);
    pass.latest = writer_.latest(Stream::compute);
  }

  void recompute(SplitPass& pass, std::size_t last_row) {
    SplitPass again{.phase = Phase::forward, .latest = pass.latest};
    const auto block = std::ranges::find(parts_.blocks, last_row,
                                         [](const BlockParts& each) { return each.all().back(); });
    for (const std::size_t row : block->all()) run_row(again, row);
    pass.latest = again.latest;
  }

  void forward(const SplitPass& pass, std::size_t row) {
    using enum CollectiveKind;
    const auto [role, tokens, width, is_expert] = model_[row].split;
    if (pass.has_buckets && bucket_of_.contains(row)) await_weights(*bucket_of_.at(row));
    if (role == Role::gather || (role == Role::column && ranks().sequence))
      await(among_tensor_ranks(pass, all_gather, tokens * width));
    if (role == Role::gather) await(among_tensor_ranks(pass, all_gather, tokens));  // probabilities
    writer_.add_layer(Phase::forward, row);
    if (role == Role::row) await(among_tensor_ranks(pass, summing_kind(), tokens * width));
    if (role == Role::counts) gather_counts(tokens);
    // The greatest logit, the target's, and the sum of the exponentials.
    for (int i = 0; role == Role::loss && i < 3; ++i)
      await(among_tensor_ranks(pass, all_reduce, tokens, DataType::fp32));
  }

  void backward(SplitPass& pass, std::size_t row) {
    using enum CollectiveKind;
    const auto [role, tokens, width, is_expert] = model_[row].split;
    std::optional<std::size_t> input;  // which only the weight's gradient needs of a column
    if (ranks().sequence && (role == Role::row || role == Role::column))
      input = among_tensor_ranks(pass, all_gather, tokens * width);
    if (role == Role::row) await(input);
    writer_.add_layer(Phase::backward, row);
    await(input);
    await(std::exchange(pass.beside_weight, {}));
    if (role == Role::column)
      pass.beside_weight = among_tensor_ranks(pass, summing_kind(), tokens * width);
    if (role == Role::gather) {
      for (const Bytes elements : {tokens, tokens * width})
        await(among_tensor_ranks(pass, reduce_scatter, elements));
    }
    if (pass.has_buckets) reduce_buckets_after(row);
  }

  CollectiveKind summing_kind() const {
    return ranks().sequence ? CollectiveKind::reduce_scatter : CollectiveKind::all_reduce;
  }

  void await(std::optional<std::size_t> operation) {
    if (operation) writer_.await(*operation);
  }

  /// Nothing in a group of one.
  std::optional<std::size_t> send(Stream stream, Transfer transfer,
                                  std::optional<std::size_t> after) {
    if (transfer.peers.count == 1 || transfer.elements == 0) return std::nullopt;
    return writer_.add(
        {OperationKind::collective, stream, writer_.add(std::move(transfer)), after});
  }

  std::optional<std::size_t> among_tensor_ranks(const SplitPass& pass, CollectiveKind kind,
                                                Bytes elements, std::optional<DataType> type = {}) {
    const DataType sent = type.value_or(activations());
    return send(Stream::second_comm,
                {.phase = pass.phase,
                 .collective = kind,
                 .stored = sent,
                 .sent = sent,
                 .elements = elements,
                 .peers = ranks().tensor_peers(),
                 .communicator = "tp"},
                writer_.latest(Stream::compute));
  }

  /// An int64 for each expert from each rank. It does not queue behind the all-to-alls.
  void gather_counts(Bytes experts) {
    const Peers peers{ranks().tensor * ranks().expert, 1, GroupUse::tensor};
    await(send(Stream::second_comm,
               {.phase = Phase::forward,
                .collective = CollectiveKind::all_gather,
                .stored = DataType::fp32,
                .sent = DataType::fp32,
                .elements = 2 * experts * static_cast<Bytes>(peers.count),
                .peers = peers,
                .communicator = ranks().expert > 1 ? "ep" : "tp"},
               writer_.latest(Stream::compute)));
  }

  /// Each token's probability travels with it to the expert.
  void exchange_tokens(SplitPass& pass, const Split& split) {
    std::vector<Bytes> sizes = {split.tokens * split.width};
    if (split.role == Role::dispatch)
      sizes.insert(pass.phase == Phase::forward ? sizes.end() : sizes.begin(), split.tokens);
    const std::optional<std::size_t> ready = pass.latest;
    for (const Bytes elements : sizes) {
      const Transfer transfer{.phase = pass.phase,
                              .collective = CollectiveKind::all_to_all,
                              .stored = activations(),
                              .sent = activations(),
                              .elements = elements,
                              .peers = ranks().expert_peers(),
                              .communicator = "ep"};
      if (const auto sent = send(Stream::third_comm, transfer, ready)) pass.latest = sent;
    }
  }

  bool is_of_experts(const Bucket& bucket) const {
    return model_[bucket.pieces.front().layer].split.is_expert;
  }

  std::optional<std::size_t> send_bucket(const Bucket& bucket, Phase phase, CollectiveKind kind,
                                         DataType type) {
    return send(Stream::comm,
                {.phase = phase,
                 .collective = kind,
                 .stored = type,
                 .sent = type,
                 .elements = bucket.bytes() / element_bytes(job_.dtype),
                 .pieces = bucket.pieces,
                 .peers = ranks().data_peers(job_.ranks, is_of_experts(bucket))},
                writer_.latest(Stream::compute));
  }

  void reduce_buckets_after(std::size_t row) {
    for (; reduced_ < buckets_.size() && buckets_[reduced_].after_layer <= row; ++reduced_) {
      send_bucket(buckets_[reduced_], Phase::backward,
                  is_sharded_ ? CollectiveKind::reduce_scatter : CollectiveKind::all_reduce,
                  job_.dtype);
    }
  }

  std::optional<std::size_t> gather(const Bucket& bucket, Phase phase) {
    return send_bucket(bucket, phase, CollectiveKind::all_gather, activations());
  }

  /// A layer waits for its own bucket, and then starts the gather of the next one of that kind.
  void await_weights(const Bucket& bucket) {
    const auto issue = [&](const Bucket& each) {
      if (!gathers_.contains(&each)) gathers_[&each] = gather(each, Phase::forward);
    };
    issue(bucket);
    await(gathers_.at(&bucket));
    for (const Bucket& next : buckets_) {
      if (next.index + 1 == bucket.index && is_of_experts(next) == is_of_experts(bucket))
        issue(next);
    }
  }

  /// Experts have an optimizer of their own, and in megatron-core 0.21 each gathers every bucket.
  void gather_after_update() {
    std::vector<Bucket> packed = buckets_;
    sort_by(packed, [&](const Bucket& each) { return std::pair(is_of_experts(each), each.index); });
    for (int optimizer = 0; optimizer < (ranks().expert > 1 ? 2 : 1); ++optimizer) {
      for (const Bucket& bucket : packed) gather(bucket, Phase::update);
    }
  }

  void sum_over_tensor_ranks() {
    Bytes bytes = 0;
    for (const Layer& layer : model_)
      bytes += layer.split.role == Role::summed ? layer.grad_bytes : 0;
    await(among_tensor_ranks({Phase::update}, CollectiveKind::all_reduce,
                             bytes / element_bytes(job_.dtype), job_.dtype));
  }

  Bytes updated_elements() const {
    Bytes bytes = 0;
    for (const Layer& layer : model_)
      bytes += layer.grad_bytes / static_cast<Bytes>(is_sharded_ ? job_.holders_of(layer) : 1);
    return bytes / element_bytes(job_.dtype);
  }

  const Model& model_;
  const SchemeSpec& policy_;
  const Job& job_;
  const std::vector<Bucket>& buckets_;
  ModelParts parts_;
  bool is_sharded_;
  StepWriter writer_;
  std::map<std::size_t, const Bucket*> bucket_of_;  // each row that has a weight
  std::map<const Bucket*, std::optional<std::size_t>> gathers_;
  std::size_t reduced_ = 0;  // of the buckets
};

}  // namespace

std::string why_unpaired(const Model& model, const Job& job) {
  if (job.parallelism.expert == 1) return "--ep 2 or more";
  if (job.micro_batches == 1) return "--accumulate 2 or more";
  if (job.param_dtype.value_or(DataType::fp32) == DataType::fp32)
    return "--param-dtype bf16 or fp16, as Megatron requires";
  const auto recomputes = [](const Layer& layer) { return layer.split.role == Role::recompute; };
  return std::ranges::any_of(model, recomputes) ? "--checkpointing off" : "";
}

void require_possible_split(const Model& model, const SchemeSpec& policy, const Job& job) {
  if (const std::string lack = why_unpaired(model, job); policy.moe_overlap && !lack.empty())
    throw InputError("moe-overlap on needs " + lack);
  const Parallelism& ranks = job.parallelism;
  if (job.ranks % (ranks.tensor * ranks.expert) != 0) {
    throw InputError(fmt::format("tp {} and ep {} need a multiple of {} ranks, and there are {}",
                                 ranks.tensor, ranks.expert, ranks.tensor * ranks.expert,
                                 job.ranks));
  }
  if (ranks.splits_model() && (job.compress != Compress::none || job.update == Update::per_bucket))
    throw InputError(
        "Megatron has neither compress nor update per-bucket. For 16-bit gradients, give --dtype "
        "bf16");
}

Program split_step(const Model& model, const SchemeSpec& policy, const Job& job,
                   const std::vector<Bucket>& buckets) {
  return SplitStep(model, policy, job, buckets).write();
}

}  // namespace overlap
