#include "harness/backend/nccl_files.hpp"
#include "harness/backend/workload.hpp"
#include "harness/base/csv.hpp"
#include "harness/cases/axes.hpp"
#include "harness/cases/collectives.hpp"
#include "harness/ranks/binding.hpp"
#include "kernels/loads/sm_holds.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

TEST(Units, SuffixesArePowersOf1024) {
  EXPECT_EQ(parse_bytes("4096"), 4096U);
  EXPECT_EQ(parse_bytes("64k"), 65536U);
  EXPECT_EQ(parse_bytes("1.5M"), 1572864U);
  for (const char* text : {"25M", "25MB", " 25 MiB "}) EXPECT_EQ(parse_bytes(text), 26214400U);
  EXPECT_EQ(format_bytes(1572864), "1536K");
  EXPECT_EQ(format_bytes(1000), "1000");
}

TEST(Units, RefusesWhatIsNotASize) {
  for (const char* text : {"", "M", "-1", "0", "4X", "nan", "inf", "1e999", "4M4"}) {
    EXPECT_THAT(complaint([&] { parse_bytes(text); }), HasSubstr("is not a size")) << text;
  }
  EXPECT_THAT(complaint([] { parse_bytes("0.1K"); }), HasSubstr("whole number"));
  EXPECT_THAT(complaint([] { parse_bytes("65G"); }), HasSubstr("limit of 64G"));
}

TEST(Units, TimesAndShares) {
  EXPECT_DOUBLE_EQ(parse_seconds("500ms"), 0.5);
  EXPECT_DOUBLE_EQ(parse_seconds("2m"), 120);
  EXPECT_DOUBLE_EQ(parse_fraction("2%"), 0.02);
  EXPECT_THAT(complaint([] { parse_fraction("2"); }), HasSubstr("like 2%"));
  EXPECT_EQ(format_time(41.23), "41.2 us");
  EXPECT_EQ(format_time(999.7), "1.00 ms");
  EXPECT_EQ(format_time(-3070), "-3.07 ms");
}

TEST(Specs, RoundTrip) {
  for (const char* text : {"bn-bwd:192x4x112x112:nhwc:fp16:relu", "gemm:1x2x3:bf16", "none"}) {
    EXPECT_EQ(parse_compute(text).text, text);
  }
  EXPECT_EQ(parse_compute("BN_BWD:2X3X4X5:NCHW:half").text, "bn-bwd:2x3x4x5:nchw:fp16");
  for (const char* text : {"none", "sm:16", "pcie:d2h", "cpu:3"})
    EXPECT_EQ(format_load(parse_load(text)), text);
}

TEST(Specs, NameTheMistake) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"gem:1x1x1:fp32", "did you mean 'gemm'"},
      {"gemm:1x1:fp32", "not MxNxK"},
      {"gemm:1x1x0:fp32", "'0' is not a whole number"},
      {"gemm:65536x65536x1:fp32", "2^31"},
      {"bn-bwd:2x2x2x2:nhcw:fp32", "unknown layout"},
      {"bn-bwd:1x8x1x1:nhwc:fp32", "more than one value"},
      {"bn-bwd:2147483647x2147483647x2147483647x2:nhwc:fp32", "2^31"},
      {"none:1", "unknown kernel"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT(complaint([&] { parse_compute(mistake.first); }), HasSubstr(mistake.second));
  }
  EXPECT_THAT(complaint([] { parse_load("sm"); }), HasSubstr("sm:COUNT"));
}

TEST(DataTypes, RoundToNearest) {
  const std::vector<float> values = {1.0F + 0x1p-9F, 256, 257.5F};
  EXPECT_THAT(decode(DataType::fp16, encode(DataType::fp16, values)),
              ElementsAre(values[0], 256, 257.5));
  EXPECT_THAT(decode(DataType::bf16, encode(DataType::bf16, values)), ElementsAre(1, 256, 258));
  const std::vector<float> small = {1, -1.0625F, 1.1875F, 0x1p-9F, 0, 15.9F, 1000};
  EXPECT_THAT(decode(DataType::fp8, encode(DataType::fp8, small)),
              ElementsAre(1, -1, 1.25, 0x1p-9F, 0, 16, 448));
}

TEST(CaseName, ShowsOnlyAxesAwayFromTheirDefault) {
  Case item = gemm_case();
  EXPECT_EQ(case_name(item), "gemm:64x64x64:fp32/all-reduce/size:1M/total:16M");
  item.calls = 8;
  item.load = parse_load("cpu:1");
  EXPECT_EQ(case_name(item), "gemm:64x64x64:fp32/all-reduce/size:1M/total:16M/calls:8/load:cpu:1");
  EXPECT_EQ(case_from(axis_values(item)), item);
}

TEST(IdleSettings, AreNamed) {
  Case item = gemm_case();
  item.progress = Progress::sleep;
  EXPECT_THAT(idle_settings(item, BackendKind::host), IsEmpty());
  EXPECT_THAT(idle_settings(item, BackendKind::cuda),
              ElementsAre(HasSubstr("progress sleep had no effect")));
}

TEST(Messages, CoverTheTotal) {
  EXPECT_THAT(cut_messages(CollectiveKind::all_reduce, 40, 100, 2),
              ElementsAre(Message{0, 40}, Message{40, 40}, Message{80, 20}));
}

TEST(Messages, SharesRoundDownTo16Bytes) {
  EXPECT_THAT(cut_messages(CollectiveKind::all_gather, 100, 220, 3),
              ElementsAre(Message{0, 96}, Message{96, 96}));
  EXPECT_THAT(cut_messages(CollectiveKind::all_to_all, 16, 64, 2), IsEmpty());
}

TEST(Messages, BusFactorsAreThoseOfNcclTests) {
  EXPECT_DOUBLE_EQ(bus_factor(CollectiveKind::all_reduce, 8), 1.75);
  EXPECT_DOUBLE_EQ(bus_factor(CollectiveKind::reduce_scatter, 8), 0.875);
}

TEST(Csv, TextStaysText) {
  EXPECT_EQ(csv_line({"=1+1", "-3.5", "-x", "a,\"b\"", "two\nlines"}),
            "'=1+1,-3.5,'-x,\"a,\"\"b\"\"\",two lines\n");
  EXPECT_THAT(parse_csv("f", csv_line({"a,\"b\"", "", "c"}), ',').at(0).cells,
              ElementsAre("a,\"b\"", "", "c"));
}

TEST(Text, ShellWordsAreQuoted) {
  EXPECT_EQ(shell_word("64K..4M"), "64K..4M");
  EXPECT_EQ(shell_word("it's $(x)"), "'it'\\''s $(x)'");
  EXPECT_EQ(format_ranges({5, 0, 2, 1}), "0-2,5");
}

TEST(CoreShares, AreDisjointAndEqualWhereThereAreEnough) {
  const Cores five = {0, 1, 2, 3, 4};
  EXPECT_THAT(share_cores({five, five}), ElementsAre(Cores{0, 1}, Cores{2, 3}));
  EXPECT_THAT(share_cores({{0, 1}, {2, 3}, {0, 1}, {2, 3}}),
              ElementsAre(Cores{0}, Cores{2}, Cores{1}, Cores{3}));
  EXPECT_THAT(share_cores({{0, 1}, {0, 1}, {0, 1}}), ElementsAre(Cores{0}, Cores{1}, Cores{0}));
}

TEST(ColdCache, PutsTwoCachesBetweenUses) {
  EXPECT_EQ(copies_for_cold_cache(30, 50), 5U);
  EXPECT_EQ(copies_for_cold_cache(99, 50), 3U);
  EXPECT_EQ(copies_for_cold_cache(100, 50), 1U);
}

TEST(SmHolds, CountOnlyDistinctSmsHeldAtOnce) {
  EXPECT_THAT(sms_held_together({{0, 10, 4}, {1, 11, 7}}), ElementsAre(4, 7));
  EXPECT_THAT(sms_held_together({{0, 10, 4}, {1, 11, 4}}), ElementsAre(4));
  EXPECT_THAT(sms_held_together({{0, 10, 4}, {10, 20, 7}}), ElementsAre(7));
}

TEST(SmHolds, MeanEndsWithTheWork) {
  // From the origin these are 20-60 and 60-120 us, and the work ends at 100.
  EXPECT_DOUBLE_EQ(mean_sms_held({{1'020'000, 1'060'000, 0}, {1'060'000, 1'120'000, 0}}, 120, 100),
                   0.8);
}

TEST(NcclLog, NamesTransports) {
  EXPECT_THAT(transports_in_log(
                  "h:1:2 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM/read\n"
                  "h:1:2 [0] NCCL INFO Channel 01 : 0[0] -> 1[1] via direct shared memory\n"
                  "h:1:2 [0] NCCL INFO Channel 00/0 : 1[1] -> 2[0] [send] via NET/IB/2/GDRDMA\n"
                  "h:1:2 [0] NCCL INFO Loaded via plugin\n"),
              ElementsAre("NET/IB", "P2P", "SHM"));
}

TEST(Quantities, EveryTimeTakesMicroseconds) {
  EXPECT_DOUBLE_EQ(parse_seconds("500us"), 500e-6);
  EXPECT_DOUBLE_EQ(parse_short_time("500 US"), 500);
}

TEST(Axes, CopyingEveryAxisGivesTheSameCase) {
  const Case from = case_from({{"compute", "update:5"},
                               {"size", "1M"},
                               {"order", "compute-first:2.5us"},
                               {"env", "NCCL_ALGO=Ring\\,Tree;NCCL_PROTO=unset"},
                               {"max-ctas", "4"}});
  Case to;
  copy_axes(from, to, [](const Axis&) { return true; });
  EXPECT_EQ(to, from);
}

}  // namespace
}  // namespace overlap
