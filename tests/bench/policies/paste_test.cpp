#include "tests/support/models.hpp"
#include "tests/support/policies.hpp"

namespace overlap {
namespace {

testing::AssertionResult says(const SchemeSpec& policy, const std::string& words,
                              Compress compress = Compress::none, Job job = {},
                              const Model& model = {}) {
  job.compress = compress;
  const std::string text = join(lines_to_paste(policy, job, model), "\n") + "\n";
  return testing::AssertionResult(text.find(words) != std::string::npos) << text;
}

TEST(Paste, SizesAreInEachFrameworksUnit) {
  constexpr Bytes kSize = 8 * kMiB;
  EXPECT_TRUE(says({kDdp, kSize}, "bucket_cap_mb=8)"));
  EXPECT_TRUE(says({kDdp, 64 * kKiB}, "bucket_cap_mb=0.0625)"));
  EXPECT_TRUE(says({kHorovod, kSize, 2500},
                   "HOROVOD_FUSION_THRESHOLD=8388608\nexport HOROVOD_CYCLE_TIME=2.5\n"));
  EXPECT_TRUE(says({kByteScheduler, kSize, 0, 2 * kSize},
                   "BYTESCHEDULER_PARTITION=2097152\nexport BYTESCHEDULER_CREDIT=4194304\n"));
  EXPECT_TRUE(says({kBytePs, kSize, 0, 4 * kSize},
                   "BYTEPS_PARTITION_BYTES=8388608\nexport BYTEPS_SCHEDULING_CREDIT=4\n"));
  EXPECT_TRUE(says({kXla, kSize}, "all_reduce_combine_threshold_bytes=8388608\""));
  EXPECT_TRUE(says({kDeepSpeed, kSize}, R"("overlap_comm": true, "reduce_bucket_size": 2097152})"));
  EXPECT_TRUE(says({kMegatron, kSize}, "--overlap-grad-reduce --ddp-bucket-size 2097152\n"));
  EXPECT_TRUE(says({kMegatron, kSize}, "-size 4194304 ", Compress::none, {2, DataType::bf16}));
}

TEST(Paste, ADefaultIsLeftUnsetButStillSwitchedOn) {
  EXPECT_TRUE(says({kDdp}, "leave bucket_cap_mb unset"));
  EXPECT_FALSE(says({kDdp}, "bucket_cap_mb="));
  EXPECT_TRUE(says({kMegatron}, "\n--overlap-grad-reduce\n"));
  EXPECT_TRUE(says({kDeepSpeed}, R"({"zero_optimization": {"overlap_comm": true}})"));
  EXPECT_TRUE(says({kByteScheduler}, "export BYTESCHEDULER_CREDIT_TUNING=0"));
  EXPECT_TRUE(lines_to_paste({kSerial}, {.compress = Compress::fp16}, {}).empty());
}

TEST(Paste, CompressionHalvesOnlySizesThatAreCountedAfterTheCast) {
  EXPECT_TRUE(says({kDdp, 8 * kMiB}, "bucket_cap_mb=8)", Compress::fp16));
  EXPECT_TRUE(says({kDdp}, "fp16_compress_hook", Compress::fp16));
  EXPECT_TRUE(says({kHorovod}, "HOROVOD_FUSION_THRESHOLD=67108864\n", Compress::fp16));
  EXPECT_TRUE(says({kByteScheduler, 4000}, "PARTITION=1000\n", Compress::fp16));
  EXPECT_TRUE(says({kXla}, "no switch for fp16", Compress::fp16));
}

TEST(Paste, EachVariantNamesItsSwitch) {
  EXPECT_TRUE(says({.kind = kDdp, .first_buckets = {2 * kMiB}}, "bucket_cap_mb_list=[2, 25])"));
  EXPECT_TRUE(says({kMegatron}, "--grad-reduce-in-bf16", Compress::none, {2, DataType::bf16}));
  EXPECT_TRUE(says({kDdpUnused}, "(model, find_unused_parameters=True)"));
  EXPECT_TRUE(says({kMegatronSharded}, "--overlap-grad-reduce --use-distributed-optimizer\n"));
  EXPECT_TRUE(says({.kind = kMegatronSharded, .prefetch = 1}, "--overlap-param-gather"));
}

TEST(Paste, OddSizesCarryAComment) {
  const Model model = model_of({4 * kMiB, 4 * kMiB});
  EXPECT_TRUE(
      says(without_overlap(kDdp, 1, model),
           "after the backward pass\nmodel = DistributedDataParallel(model, bucket_cap_mb=16)",
           Compress::none, {}, model));
  EXPECT_FALSE(says({kDdp, 4 * kMiB}, "#", Compress::none, {}, model));
  EXPECT_TRUE(says({kPerTensor}, "# a cap of one byte"));
  EXPECT_TRUE(says({kDdp, 64 * kKiB}, "# a cap of 64K"));
  EXPECT_TRUE(says({kMegatron, 8 * kMiB}, "# the bucket size counts elements: it is 8M of fp32"));
}

TEST(Paste, ABlocksNameStaysAString) {
  Model model = model_of({4, 4});
  model[0].unit = "a\");evil(\"";
  model[1].unit = "b";
  EXPECT_TRUE(says({kFsdp2}, R"x(names = ["b", "a\");evil(\""])x", Compress::none, {}, model));
}

TEST(Paste, SaysWhatBytePsCannotTake) {
  EXPECT_TRUE(says({kBytePs, 2 * kGiB}, "cannot take 2147483648"));
  EXPECT_TRUE(says({kBytePs, 2 * kGiB}, "BYTEPS_PARTITION_BYTES=2147475456\n"));
}

}  // namespace
}  // namespace overlap
