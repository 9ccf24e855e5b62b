#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <map>

#include "bench/policies/frameworks.hpp"
#include "bench/predict/simulate.hpp"

namespace overlap {
namespace {

template <typename Number>
Number between(Number least, Number most) {
  return *rc::gen::resize(100, rc::gen::inRange<Number>(least, most + 1));
}

/// As often tiny as large, so that caps fall below, among and above the gradients.
Bytes any_size() { return between<Bytes>(1, Bytes{1} << between(1, 15)); }
Bytes size_or_default() { return between(0, 3) == 0 ? 0 : 64 + any_size(); }

PolicyKind any_policy() {
  const auto all = names<PolicyKind>().spellings;
  return all[between<std::size_t>(0, all.size() - 1)].value;
}

struct Step {
  Job job{between(1, 16), *rc::gen::element(DataType::fp32, DataType::fp16)};
  PolicySpec policy{any_policy(), size_or_default(), 0.1 * between(0, 3000), size_or_default()};
  Model model;
  std::vector<double> layer_us;
  Pace pace{{}, [per_byte = 0.01 * between(0, 50)](Bytes bytes) {
              return per_byte * static_cast<double>(bytes);
            }};

  Step() {
    for (int left = between(1, 20); left > 0; --left) {
      model.push_back({"", between(0, 4) == 0 ? 0 : any_size() * element_bytes(job.dtype)});
      layer_us.push_back(between(0, 2) == 0 ? 0 : 0.1 * between(1, 2000));
      pace.ready_us.push_back(layer_us.back() + (pace.ready_us.empty() ? 0 : pace.ready_us.back()));
    }
  }
  std::vector<Bucket> buckets() const { return form_buckets(model, policy, job, pace); }
};

RC_GTEST_PROP(EveryPolicy, SendsEachByteOnceInWholeElements, ()) {
  const Step step;
  std::vector<std::map<Bytes, Bytes>> sent(step.model.size());
  for (const Bucket& bucket : step.buckets()) {
    RC_ASSERT(!bucket.pieces.empty());
    for (const Piece& piece : bucket.pieces) {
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
    RC_ASSERT(bucket.copied == (cycles && bucket.pieces.size() > 1));
  }
}

// Ranks share a pace only where the policy says that it needs one.
RC_GTEST_PROP(EveryPolicy, GivesAllRanksTheSameOrder, ()) {
  const Step step;
  Step other_rank = step;
  if (!depends_on_pace(step.policy.kind)) {
    for (double& time_us : other_rank.pace.ready_us) time_us = between(0, 1000);
  }
  RC_ASSERT(step.buckets() == other_rank.buckets());
}

RC_GTEST_PROP(EveryPolicy, KeepsToItsSize, ()) {
  const Step step;
  const PolicyKind kind = step.policy.kind;
  const Bytes size = as_applied(step.policy, step.job).bucket;
  for (const Bucket& bucket : step.buckets()) {
    if (has_credit(kind)) {
      RC_ASSERT(bucket.bytes() <= size);
    } else if (has_cycle(kind) || framework_of(kind).close != Close::on_reaching) {
      RC_ASSERT(bucket.bytes() <= size || bucket.pieces.size() == 1U);
    } else {
      RC_ASSERT(bucket.bytes() - bucket.pieces.back().bytes < size);
    }
  }
}

RC_GTEST_PROP(ASimulatedStep, LiesBetweenPerfectOverlapAndNone, ()) {
  Step step;
  double compute_us = step.pace.ready_us.back();
  for (Layer& layer : step.model) compute_us += layer.forward_us = between(0, 50);
  const auto buckets = step.buckets();
  // Lanes that are at most twice as slow together get no less done than one alone.
  const Slowdowns beside{0.1 * between(10, 20), 0.1 * between(10, 20)};
  std::vector<Transfer> transfers;
  double comm_us = 0;
  double delays_us = 0;
  for (const Bucket& bucket : buckets) {
    comm_us +=
        transfers.emplace_back(Transfer{step.pace.collective_us(bucket.bytes()), beside}).solo_us;
    delays_us += bucket.delay_us;
  }
  const double step_us = simulate_step(step.model, step.layer_us, buckets, transfers,
                                       overlaps_forward(step.policy.kind));
  RC_ASSERT(step_us >= std::max(compute_us, comm_us) - 1e-6);
  RC_ASSERT(step_us <= compute_us + comm_us + delays_us + 1e-6);
}

}  // namespace
}  // namespace overlap
