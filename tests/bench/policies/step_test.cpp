#include "bench/policies/simulate.hpp"
#include "tests/support/models.hpp"
#include "tests/support/policies.hpp"

namespace overlap {
namespace {

/// A byte takes a microsecond in any collective.
double step_us(const Model& model, const SchemeSpec& policy, StepCosts costs,
               Slowdowns beside = {}) {
  const auto on_the_link = [](Bytes bytes) { return static_cast<double>(bytes); };
  costs.transfer = [&](const Transfer& transfer) {
    return TransferCost{on_the_link(transfer.bytes()), beside};
  };
  return simulate_step(plan_step(model, policy, {}, pace_from(costs.backward_us, on_the_link)),
                       costs);
}

/// With nothing in the root.
Model blocks_of(const Sizes& gradients) {
  Model model = model_of(gradients);
  for (Layer& layer : model) layer.unit = layer.name;
  return model;
}

TEST(Simulation, SlowsBothStreamsOnlyWhileTheyMeet) {
  const auto with = [](Slowdowns by) {
    return step_us(model_of({40, 40}), {kPerTensor}, {{100, 100}}, by);
  };
  EXPECT_DOUBLE_EQ(with({1, 1}), 240);
  EXPECT_DOUBLE_EQ(with({2, 1}), 260);    // 40 us together do 20 us of compute
  EXPECT_DOUBLE_EQ(with({2, 1.5}), 270);  // 60 us do 30
  EXPECT_DOUBLE_EQ(with({1, 5}), 260);    // half of the first collective is left at 200
}

TEST(Simulation, LetsForwardStartEarlyOnlyWhereThePolicyDoes) {
  const StepCosts costs{{100, 0}, {10, 30}};
  EXPECT_DOUBLE_EQ(step_us(model_of({40, 20}), {kByteScheduler}, costs), 100 + 20 + 40 + 10);
  EXPECT_DOUBLE_EQ(step_us(model_of({40, 20}), {kPerTensor}, costs), 100 + 40 + 20 + 30 + 10);
}

TEST(Simulation, DdpCopiesEachGradientInAndOut) {
  // In: 20 us after each layer. Out: the first bucket's hides beside the second all-reduce.
  EXPECT_DOUBLE_EQ(step_us(model_of({40, 40}), {kPerTensor},
                           {.backward_us = {100, 100}, .copy_us_per_byte = 0.5}),
                   240 + 40 + 20);
}

TEST(Simulation, DeepSpeedsBackwardWaitsForThePreviousReduction) {
  // The second reduction is launched at 30, and holds up the last layer until the first ends at
  // 420. Then come 2 more, the norm, and the gather of all four.
  EXPECT_DOUBLE_EQ(step_us(model_of({400, 400, 8, 8}), {kDeepSpeed, 400}, {{10, 10, 10, 1000}}),
                   420 + 1000 + 16 + 4 + 816);
}

TEST(Simulation, Fsdp2FitsAGatherAndAReductionUnderEachBackward) {
  const Model model = blocks_of({80, 80, 80});
  const StepCosts slow_compute{{200, 200, 200}, {100, 100, 100}};
  // Only the first gather and the last reduce-scatter are exposed.
  EXPECT_DOUBLE_EQ(step_us(model, {kFsdp2}, slow_compute), 80 + 300 + 600 + 80);
  const StepCosts slow_link{{20, 20, 20}, {10, 10, 10}};
  EXPECT_DOUBLE_EQ(step_us(model, {kFsdp2}, slow_link), 9 * 80);
  EXPECT_DOUBLE_EQ(step_us(model, {.kind = kFsdp2, .reshard = Reshard::off}, slow_link),
                   6 * 80 + 10 + 20);
}

TEST(Fsdp2, CountsWhatARankHolds) {
  const auto memory = [](const SchemeSpec& policy) {
    return plan_step(blocks_of(Sizes(8, 800)), policy, {8}, {}).memory_bytes;
  };
  // In the second last block's backward: the shards of the weights and of six gradients, then the
  // block's weights and gradients, the next one's gather, and the previous reduction's input.
  EXPECT_EQ(memory({kFsdp2}), 800 + 600 + 4 * 800);
  // In the second block's: those shards and one gradient's, seven blocks, and the same two buffers.
  EXPECT_EQ(memory({.kind = kFsdp2, .reshard = Reshard::off}), 800 + 100 + 9 * 800);
  EXPECT_GT(memory({.kind = kFsdp2, .prefetch = 2}), memory({kFsdp2}));
  EXPECT_GT(memory({.kind = kFsdp2, .group = 2}), memory({kFsdp2}));
}

TEST(Fsdp2, PadsDimensionZeroAndRefusesAWrongShape) {
  Model model = model_of({Bytes{4} * 5 * 3});
  const auto sent = [&](const std::string& shape) {
    model[0].shape = shape;
    return plan_step(model, {kFsdp2}, {4}, {}).transfers.front().elements;
  };
  EXPECT_EQ(sent("5x3"), 24U);
  EXPECT_EQ(sent("3x5"), 20U);
  EXPECT_EQ(sent(""), 16U);
  EXPECT_REFUSED(sent("5x6"), "has 30 elements, but its grad_bytes make 15");
  EXPECT_REFUSED(sent("(5, 3)"), "write it like 8003x384");
}

TEST(Serial, HasTheCopiesAndGathersOfTheUsersFramework) {
  const auto under = [](SchemeKind framework) {
    return plan_step(blocks_of({512, 512}), {kSerial}, {.framework = framework}, {});
  };
  EXPECT_EQ(std::ranges::count_if(under(kDdp).operations, &Operation::is_copy_or_sum), 4);
  EXPECT_EQ(std::ranges::count_if(under(kHorovod).operations, &Operation::is_copy_or_sum), 0);
  for (const SchemeKind framework : {kDeepSpeed, kMegatronSharded, kFsdp2}) {
    const Program step = under(framework);
    EXPECT_EQ(step.reductions(), 1U);
    EXPECT_EQ(std::ranges::count(step.transfers, CollectiveKind::all_gather, &Transfer::collective),
              1);
  }
}

}  // namespace
}  // namespace overlap
