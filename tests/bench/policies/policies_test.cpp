#include "tests/support/policies.hpp"
#include "tests/support/models.hpp"

namespace overlap {
namespace {

/// Each bucket as "layer+layer@after_layer".
std::string layout(const std::vector<Bucket>& buckets) {
  std::vector<std::string> words;
  for (const Bucket& bucket : buckets) {
    std::vector<std::string> layers;
    for (const Piece& piece : bucket.pieces) layers.push_back(std::to_string(piece.layer));
    words.push_back(join(layers, "+") + "@" + std::to_string(bucket.after_layer));
  }
  return join(words, " ");
}

std::string packed(const Sizes& gradients, const SchemeSpec& policy, const Job& job = {}) {
  return layout(form_buckets(model_of(gradients), policy, job, {}));
}

/// A byte takes a microsecond.
std::vector<Bucket> paced(const Sizes& gradients, const std::vector<double>& ready_us,
                          const SchemeSpec& policy) {
  return form_buckets(model_of(gradients), policy, {},
                      {ready_us, [](Bytes bytes) { return static_cast<double>(bytes); }});
}

Sizes sizes_of(const std::vector<Bucket>& buckets) {
  Sizes sizes;
  for (const Bucket& bucket : buckets) sizes.push_back(bucket.bytes());
  return sizes;
}

TEST(Pack, EachFrameworkClosesByItsOwnRule) {
  const Sizes gradients = {40, 40, 0, 40, 20, 0};
  EXPECT_EQ(packed(gradients, {kSerial}), "0+1+3+4@5");
  EXPECT_EQ(packed(gradients, {kPerTensor}), "0@0 1@1 3@3 4@4");
  EXPECT_EQ(packed(gradients, {kDdp, 100}), "0+1+3@3 4@4");
  EXPECT_EQ(packed(gradients, {kMegatron, 100}), "0+1+3@3 4@4");
  EXPECT_EQ(packed(gradients, {kXla, 100}), "0+1@1 3+4@4");
  EXPECT_EQ(packed(gradients, {kDeepSpeed, 100}), "0+1@3 3+4@5");
}

TEST(Pack, ExactlyTheCapIsFull) {
  EXPECT_EQ(packed({40, 40, 4}, {kDdp, 80}), "0+1@1 2@2");
  EXPECT_EQ(packed({40, 40, 4}, {kDdp, 81}), "0+1+2@2");
  EXPECT_EQ(packed({40, 40, 4}, {kMegatron, 81}), "0+1+2@2");
  EXPECT_EQ(packed({40, 40, 4}, {kDeepSpeed, 80}), "0+1@2 2@2");
  EXPECT_EQ(packed({40, 40, 4}, {kDeepSpeed, 79}), "0@1 1+2@2");
}

TEST(Pack, OnlyDdpsDefaultStartsSmall) {
  const Sizes gradients = {kMiB, kMiB, 24 * kMiB, kMiB};
  EXPECT_EQ(packed(gradients, {kDdp}), "0@0 1+2@2 3@3");
  EXPECT_EQ(packed(gradients, {kDdp, 25 * kMiB}), "0+1+2@2 3@3");
}

TEST(Pack, XlaCombinesByNameRoundALargeGradientWithoutALimitOnTensors) {
  EXPECT_EQ(packed({40, 400, 40, 400}, {kXla, 100}), "1@1 0+2@2 3@3");
  EXPECT_EQ(sizes_of(form_buckets(model_of(Sizes(1100, 4)), {kXla}, {}, {})), Sizes{4400});
  EXPECT_EQ(layout(form_buckets({{"b", 4}, {"c", 4}, {"a", 4}}, {kXla, 8}, {}, {})), "1@1 2+0@2");
}

TEST(Pack, DdpTakesAListOfCaps) {
  EXPECT_EQ(packed(Sizes(7, 4), {.kind = kDdp, .bucket = 8, .first_buckets = {4, 12}}),
            "0@0 1+2+3@3 4+5@5 6@6");
}

TEST(Pack, RegistrationOrderIsNotTheOrderOfArrival) {
  Model model = model_of({4, 4, 4, 4, 4});
  const std::vector<double> positions = {4, 2, 1, 3, 0};
  for (std::size_t i = 0; i < model.size(); ++i) model[i].position = positions[i];
  EXPECT_EQ(layout(form_buckets(model, {kMegatron, 8}, {}, {})), "1+2@2 0+3@3 4@4");
  EXPECT_EQ(layout(form_buckets(model, {kDdpUnused, 8}, {}, {})), "0@0 1+3@3 4+2@4");
}

TEST(Pack, TheDistributedOptimizerPadsParametersAndBuckets) {
  // 10 elements, padded to 64, and 70 more; then up to a multiple of lcm(3, 128).
  EXPECT_EQ(sizes_of(form_buckets(model_of({40, 280}), {kMegatronSharded}, {3}, {})),
            Sizes{384 * sizeof(float)});
  EXPECT_EQ(sizes_of(form_buckets(model_of({40, 280}), {kMegatronSharded}, {2}, {})),
            Sizes{256 * sizeof(float)});
}

TEST(Defaults, FollowTheRanksAndTheElementSize) {
  EXPECT_EQ(with_defaults({kMegatron}, {8}).bucket, 160'000'000U);
  EXPECT_EQ(with_defaults({kMegatron}, {64, DataType::bf16}).bucket, 128'000'000U);
  EXPECT_EQ(with_defaults({kDeepSpeed}, {}).bucket, 2'000'000'000U);
  EXPECT_EQ(with_defaults({kXla}, {}).bucket, 31'457'287U);
  EXPECT_EQ(with_defaults({kHorovod}, {}), (SchemeSpec{kHorovod, 134'217'728, 1000}));
  EXPECT_EQ(with_defaults({kByteScheduler}, {}),
            (SchemeSpec{kByteScheduler, 4'000'000, 0, 16'000'000}));
  EXPECT_EQ(with_defaults({kBytePs}, {}), (SchemeSpec{kBytePs, 4'096'000}));
}

TEST(Cycle, FusesWhatATickFindsWithinTheThreshold) {
  const auto buckets =
      paced({400, 400, 400, 4000, 8}, {10, 20, 90, 100, 730}, {kHorovod, 1024, 100});
  EXPECT_EQ(layout(buckets), "0+1@3 2@3 3@3 4@4");
  EXPECT_TRUE(buckets[0].copied);
  EXPECT_FALSE(buckets[1].copied);
  EXPECT_EQ(buckets[0].delay_us, 0);
  EXPECT_EQ(buckets[3].delay_us, 70);
}

TEST(Cycle, RoundsItsThresholdUpTo512BytesForEachRank) {
  EXPECT_EQ(sizes_of(paced({512, 512, 4}, {0, 0, 0}, {kHorovod, 600})), (Sizes{1024, 4}));
}

TEST(Partition, ByteSchedulerSplitsEvenlyAndBytePsByPages) {
  EXPECT_EQ(sizes_of(paced({40}, {0}, {kByteScheduler, 18})), (Sizes{16, 12, 12}));
  EXPECT_EQ(sizes_of(paced({20000}, {0}, {kBytePs, 5000})), (Sizes{8192, 8192, 3616}));
}

TEST(Partition, ALaterGradientOvertakesWhatTheCreditHeldBack) {
  const std::vector<double> ready_us = {0, 10};
  EXPECT_EQ(layout(paced({300, 100}, ready_us, {kByteScheduler, 100, 0, 100})), "0@0 1@1 0@1 0@1");
  // ByteScheduler launches while any credit is left.
  EXPECT_EQ(layout(paced({300, 100}, ready_us, {kByteScheduler, 100, 0, 104})), "0@0 0@0 1@1 0@1");
}

TEST(Partition, BytePsSchedulesOnlyWithACredit) {
  const Sizes gradients = {16384, 8192};
  EXPECT_EQ(layout(paced(gradients, {0, 10}, {kBytePs, 8192})), "0@0 0@0 1@1");
  EXPECT_EQ(layout(paced(gradients, {0, 10}, {kBytePs, 8192, 0, 8192})), "0@0 1@1 0@1");
}

TEST(Partition, BytePsPassesOverPartsThatDoNotFit) {
  EXPECT_EQ(sizes_of(paced({8192 + 40, 100}, {0, 0}, {kBytePs, 8192, 0, 8192})),
            (Sizes{100, 40, 8192}));
}

TEST(Buckets, RefuseHalfElementsAndCountlessParts) {
  EXPECT_REFUSED(packed({6}, {kDdp}), "whole number of fp32");
  EXPECT_EQ(packed({6}, {kDdp}, {2, DataType::fp16}), "0@0");
  EXPECT_REFUSED(paced({64 * kGiB}, {0}, {kByteScheduler, 4}), "over the limit of 65536");
}

}  // namespace
}  // namespace overlap
