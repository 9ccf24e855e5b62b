#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <map>

#include "bench/policies/frameworks.hpp"
#include "bench/policies/simulate.hpp"
#include "tests/support/policies.hpp"

namespace overlap {
namespace {

template <typename Number>
Number between(Number least, Number most) {
  return *rc::gen::resize(100, rc::gen::inRange<Number>(least, most + 1));
}

/// As often tiny as large, so that caps fall below, among and above the gradients.
Bytes any_size() { return between<Bytes>(1, Bytes{1} << between(1, 15)); }
Bytes size_or_default() { return between(0, 3) == 0 ? 0 : 64 + any_size(); }

SchemeKind any_policy() {
  const auto all = policies_for_any_model();
  return parse_policy(all[between<std::size_t>(0, all.size() - 1)]);
}

struct Step {
  Job job{between(1, 16),
          *rc::gen::element(DataType::fp32, DataType::fp16),
          DataType::fp16,
          *rc::gen::element(Compress::none, Compress::fp16),
          static_cast<Update>(between(0, 2)),
          any_policy()};
  SchemeSpec policy =
      without_idle_settings({.scheme = {any_policy(),
                                        size_or_default(),
                                        0.1 * between(0, 3000),
                                        size_or_default(),
                                        {},
                                        between(1, 3),
                                        between(0, 3),
                                        between(0, 1) == 0 ? Reshard::on : Reshard::off}})
          .scheme;
  Model model;
  std::vector<double> layer_us;
  Pace pace{{}, [per_byte = 0.01 * between(0, 50)](Bytes bytes) {
              return per_byte * static_cast<double>(bytes);
            }};

  Step() {
    for (int left = between(1, 20); left > 0; --left) {
      model.push_back({"", between(0, 4) == 0 ? 0 : any_size() * element_bytes(job.dtype)});
      model.back().position = between(0, 20);
      // Blocks that interleave too.
      if (between(0, 4) > 0)
        model.back().unit = std::to_string(between(0, 9) == 0 ? between(0, 6) : left / 3);
      layer_us.push_back(between(0, 2) == 0 ? 0 : 0.1 * between(1, 2000));
      pace.ready_us.push_back(layer_us.back() + (pace.ready_us.empty() ? 0 : pace.ready_us.back()));
    }
  }
  std::vector<Bucket> buckets() const { return form_buckets(model, policy, job, pace); }
  Program planned() const { return plan_step(model, policy, job, pace); }
};

/// Which operations have surely ended when another starts.
class Precedence {
 public:
  explicit Precedence(const std::vector<Operation>& operations)
      : operations_(operations), ended_(operations.size()) {
    std::map<Stream, std::optional<std::size_t>> latest;
    for (std::size_t i = 0; i < operations.size(); ++i) {
      numbers_.emplace(std::pair(operations[i].kind, operations[i].subject), i);
      for (const auto other :
           {std::exchange(latest[operations[i].stream], i), operations[i].after}) {
        if (!other) continue;
        if (*other >= i) RC_FAIL("a task waits for a later one");
        std::ranges::transform(ended_[i], ended_[*other], ended_[i].begin(), std::ranges::max);
        std::size_t& known = ended_[i][stream_of(*other)];
        known = std::max(known, *other + 1);
      }
    }
  }

  std::size_t find(OperationKind kind, std::size_t subject) const {
    return numbers_.at({kind, subject});
  }
  bool holds(std::size_t first, std::size_t then) const {
    return first < ended_[then][stream_of(first)];
  }

 private:
  std::size_t stream_of(std::size_t operation) const {
    return static_cast<std::size_t>(operations_[operation].stream);
  }

  const std::vector<Operation>& operations_;
  std::vector<std::array<std::size_t, kStreamCount>>
      ended_;  // each stream's operations below this number
  std::map<std::pair<OperationKind, std::size_t>, std::size_t> numbers_;
};

RC_GTEST_PROP(EveryPolicy, SendsEachByteOnceInWholeElements, ()) {
  const Step step;
  std::vector<std::map<Bytes, Bytes>> sent(step.model.size());
  for (const Transfer& transfer : step.planned().transfers) {
    if (!transfer.reduces_gradients()) continue;
    Bytes held = 0;
    for (const Piece& piece : transfer.pieces) {
      held += piece.bytes;
      RC_ASSERT(held <= transfer.elements * element_bytes(step.job.dtype));
      RC_ASSERT(piece.bytes > 0U);
      RC_ASSERT(piece.bytes % element_bytes(step.job.dtype) == 0U);
      const bool is_new = sent[piece.layer].emplace(piece.offset, piece.bytes).second;
      RC_ASSERT(is_new);
    }
  }
  for (std::size_t layer = 0; layer < sent.size(); ++layer) {
    Bytes end = 0;
    for (const auto& [offset, bytes] : sent[layer]) {
      RC_ASSERT(offset == end);
      end += bytes;
    }
    RC_ASSERT(end == step.model[layer].grad_bytes);
  }
}

RC_GTEST_PROP(EveryPolicy, SendsNothingBeforeItIsReady, ()) {
  const Step step;
  std::size_t before = 0;
  for (const Bucket& bucket : step.buckets()) {
    RC_ASSERT(bucket.after_layer >= before);
    RC_ASSERT(bucket.after_layer < step.model.size());
    before = bucket.after_layer;
    for (const Piece& piece : bucket.pieces) RC_ASSERT(piece.layer <= bucket.after_layer);
    const bool cycles = has_cycle(step.policy.kind);
    RC_ASSERT(bucket.delay_us >= 0);
    RC_ASSERT(bucket.delay_us <=
              (cycles ? with_defaults(step.policy, step.job).cycle_us + 1e-6 : 0));
    RC_ASSERT(!bucket.copied || bucket.pieces.size() > 1U);
  }
}

RC_GTEST_PROP(EveryPolicy, ReducesAfterBackwardAndComputesAfterTheGather, ()) {
  const Step step;
  const Program planned = step.planned();
  const Precedence order(planned.operations);
  for (std::size_t i = 0; i < planned.transfers.size(); ++i) {
    const Transfer& transfer = planned.transfers[i];
    const std::size_t sent = order.find(OperationKind::collective, i);
    if (transfer.collective != CollectiveKind::all_reduce)
      RC_ASSERT(transfer.elements % static_cast<Bytes>(step.job.ranks) == 0U);
    for (const Piece& piece : transfer.pieces) {
      const std::size_t forward = order.find(OperationKind::call, step.model.size() + piece.layer);
      const std::size_t backward = order.find(OperationKind::call, piece.layer);
      if (transfer.reduces_gradients()) {
        RC_ASSERT(order.holds(backward, sent));
        RC_ASSERT(planned.has_priority || order.holds(sent, forward));
      } else {
        RC_ASSERT(order.holds(sent, transfer.phase == Phase::backward ? backward : forward));
      }
    }
  }
}

RC_GTEST_PROP(Fsdp2, GathersEachWeightForEveryPassThatNeedsIt, ()) {
  Step step;
  step.policy = {.kind = {"fsdp2"},
                 .group = between(1, 3),
                 .prefetch = between(0, 3),
                 .reshard = between(0, 1) == 0 ? Reshard::on : Reshard::off};
  std::map<std::pair<Phase, std::size_t>, int> gathers;
  for (const Transfer& transfer : step.planned().transfers) {
    for (const Piece& piece : transfer.pieces)
      gathers[{transfer.phase, piece.layer}] += transfer.reduces_gradients() ? 0 : 1;
  }
  for (std::size_t layer = 0; layer < step.model.size(); ++layer) {
    if (step.model[layer].grad_bytes == 0) continue;
    const int in_forward = gathers[{Phase::forward, layer}];
    const int in_backward = gathers[{Phase::backward, layer}];
    RC_ASSERT(in_forward == 1);
    RC_ASSERT(in_backward ==
              (step.policy.reshard == Reshard::on && !step.model[layer].unit.empty() ? 1 : 0));
  }
}

// Ranks share a pace only where the policy says that it needs one.
RC_GTEST_PROP(EveryPolicy, GivesAllRanksTheSameOrder, ()) {
  const Step step;
  Step other_rank = step;
  if (!depends_on_pace(step.policy.kind)) {
    for (double& time_us : other_rank.pace.ready_us) time_us = between(0, 1000);
  }
  RC_ASSERT(step.planned() == other_rank.planned());
}

RC_GTEST_PROP(EveryPolicy, KeepsToItsSize, ()) {
  const Step step;
  const SchemeKind kind = step.policy.kind;
  RC_PRE(has_bucket_size(kind));
  const Bytes size = as_applied(step.policy, step.job).bucket;
  for (const Bucket& bucket : step.buckets()) {
    if (has_credit(kind)) {
      RC_ASSERT(bucket.bytes() <= size);
    } else if (has_cycle(kind) || framework_of(kind).close != Close::on_reaching) {
      RC_ASSERT(bucket.bytes() <= size || bucket.pieces.size() == 1U);
    } else {
      RC_ASSERT(bucket.bytes() - bucket.padding - bucket.pieces.back().bytes < size);
    }
  }
}

RC_GTEST_PROP(ASimulatedStep, LiesBetweenPerfectOverlapAndNone, ()) {
  const Step step;
  StepCosts costs{step.layer_us};
  double compute_us = step.pace.ready_us.back();
  while (costs.forward_us.size() < step.model.size())
    compute_us += costs.forward_us.emplace_back(between(0, 50));
  // Streams that are at most twice as slow together get no less done than one alone.
  const Slowdowns beside{0.1 * between(10, 20), 0.1 * between(10, 20)};
  costs.transfer = [&](const Transfer& transfer) {
    return TransferCost{step.pace.collective_us(transfer.bytes()), beside};
  };
  const Program planned = step.planned();
  double comm_us = 0;
  double delays_us = 0;
  for (const Transfer& transfer : planned.transfers) comm_us += costs.transfer(transfer).solo_us;
  for (const Operation& operation : planned.operations)
    delays_us += operation.after ? operation.delay_us : 0;
  const double step_us = simulate_step(planned, costs);
  RC_ASSERT(step_us >= std::max(compute_us, comm_us) - 1e-6);
  RC_ASSERT(step_us <= compute_us + comm_us + delays_us + 1e-6);
}

}  // namespace
}  // namespace overlap
