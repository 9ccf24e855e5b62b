#include "bench/nccl_tests/log.hpp"

#include <gtest/gtest.h>

namespace overlap {
namespace {

const std::string kBanner = "# nThread 1 nGpus 1 minBytes 8\n";
const std::string kToday =
    "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";
const std::string kRow = "4000000 1000000 float sum -1 100.0 40.00 60.00 0 80.0 50.00 75.00 0\n";

NcclTestsTable only_table(const std::string& text) {
  const std::vector<NcclTestsTable> tables = parse_log(text).tables;
  EXPECT_EQ(tables.size(), 1U) << text;
  return tables.front();
}

std::string old_heading(const std::string& columns) {
  return "# size count type " + columns + " time algbw busbw error time algbw busbw error\n";
}

TEST(NcclTests, ARowOfAnUnknownTypeIsReadAndNamed) {
  const NcclTestsTable table = only_table(
      kToday + kRow + "4000000 8000000 f4e2m1 sum -1 90.0 44.44 66.67 0 80.0 50.00 75.00 0\n");
  ASSERT_EQ(table.rows.size(), 2U);
  EXPECT_DOUBLE_EQ(table.rows[1].time_us, 90);
  EXPECT_EQ(table.ranks, 4);
  EXPECT_EQ(table.notes.back(), "Rows of an unknown type are read as they stand: f4e2m1.");
}

TEST(NcclTests, EveryVintageAndWrappingGivesTheSameRow) {
  const std::string start = "4000000 1000000 float ";
  const std::string info = ":17:18 [0] NCCL INFO 64 Bytes -> Algo 0 proto 0 time 49.67\n";
  for (const std::string& text : {
           kToday + kRow,
           kRow,
           "[1,0]<stdout>:" + kToday + "[1,0]<stdout>:" + kRow,
           " 0: " + kToday + " 0: " + kRow.substr(0, kRow.size() - 1) + " 2026-01-01 10:00:00\r\n",
           "# bytes N type op time algbw busbw res time algbw busbw res\n# " + start +
               "sum 0.100 40.00 60.00 0e+00 0.080 50.00 75.00 0e+00",
           old_heading("redop") + start + "sum 100 40.00 60.00 2e-07 80 50.00 75.00 1e-07\n",
           "# size count type redop root time algbw busbw #wrong i_min i_max i_p99 i_cv% time "
           "algbw busbw #wrong i_min i_max i_p99 i_cv%\n" +
               start +
               "sum -1 100.0 40.00 60.00 0 9.0 9.9 9.8 1.0 80.0 50.00 75.00 0 7.0 7.9 7.8 1.0\n",
           old_heading("redop") + start + "sumbox" + info + "box" + info +
               " 100.0 40.00 60.00 2e-07 80.0 50.00 75.00 2e-07\n",
           kToday + start + "sum -17f3a" + info + "7f3a" + info + " 100.0 40.00 60.00 07f3a" +
               info + " 80.0 50.00 75.00 0\n",
       }) {
    SCOPED_TRACE(text);
    const NcclTestsTable table = only_table(text);
    EXPECT_EQ(table.kind(), CollectiveKind::all_reduce);
    EXPECT_EQ(table.ranks, 4);
    EXPECT_FALSE(table.wrong_data);
    ASSERT_EQ(table.rows.size(), 1U);
    EXPECT_DOUBLE_EQ(table.rows[0].time_us, 100);
    EXPECT_DOUBLE_EQ(table.rows[0].in_place_us, 80);
  }
}

TEST(NcclTests, ACollectiveIsInferredOnlyWhereTheColumnsAllowOne) {
  const auto row = [](const std::string& middle, const std::string& out, const std::string& in) {
    return "4000000 " + middle + " 100.0 40.00 " + out + " 100.0 40.00 " + in + "\n";
  };
  const std::pair<std::string, const char*> cases[] = {
      {kToday + row("250000 float sum -1", "30.00 0", "30.00 0"), "reduce-scatter"},
      {kToday + row("250000 float none -1", "30.00 0", "30.00 0"), "all-gather"},
      {kToday + row("250000 float none -1", "30.00 0", "30.00 N/A"), "all-to-all"},
      {kToday + row("250000 float none -1", "30.00 N/A", "30.00 N/A"), "unknown"},
      {kToday + row("250000 float none 0", "30.00 0", "30.00 0"), "unknown"},
      {kToday + row("1000000 float sum -1", "40.00 0", "40.00 0"), "all-reduce"},
      {kToday + row("1000000 float sum -1", "40.00 0", "40.00 N/A"), "sendrecv"},
      {kToday + row("1000000 float sum -1", "40.00 N/A", "40.00 N/A"), "unknown"},
      {kToday + row("1000000 float sum 0", "40.00 0", "40.00 0"), "reduce"},
      {old_heading("root") + row("1000000 float 0", "40.00 N/A", "40.00 N/A"), "broadcast"},
      {old_heading("") + row("250000 float", "30.00 N/A", "30.00 N/A"), "all-gather"},
      {old_heading("redop") + row("250000 float", "30.00 0e+00", "30.00 N/A"), "all-to-all"},
      {"./reduce_scatter_perf\n" + kToday + kRow, "unknown"},
  };
  for (const auto& [text, collective] : cases)
    EXPECT_EQ(only_table(text).collective, collective) << text;
}

TEST(NcclTests, RanksMustFitTheFigures) {
  const auto devices = [](int ranks, int groups) {
    std::string text = kBanner;
    for (int rank = 0; rank < ranks; ++rank) {
      text += "#  Rank " + std::to_string(rank) + " Group " + std::to_string(rank % groups) +
              " Pid 1 on box device 0 [0000:1b:00] Some GPU\n";
    }
    return text + kToday;
  };
  const NcclTestsTable split = only_table(devices(8, 2) + kRow);
  EXPECT_EQ(split.ranks, 4);
  EXPECT_FALSE(split.ranks_inferred);
  EXPECT_EQ(split.devices, std::vector<std::string>{"Some GPU"});
  const NcclTestsTable trimmed = only_table(devices(2, 1) + kRow);
  EXPECT_EQ(trimmed.ranks, 4);
  EXPECT_TRUE(trimmed.ranks_inferred);
  EXPECT_EQ(only_table(kToday + "8 2 float sum -1 10.0 0.00 0.00 0 10.0 0.00 0.00 0\n").ranks, 0);
}

TEST(NcclTests, RunsOfOneRisingSizeAreOneSweep) {
  const std::string run = kBanner + old_heading("redop");
  const std::string small = run + "2000000 500000 float sum 100.0 20.00 30.00 N/A\n";
  const std::string large = run + "4000000 1000000 float sum 100.0 40.00 60.00 N/A\n";
  EXPECT_EQ(only_table(small + large).rows.size(), 2U);
  EXPECT_EQ(parse_log(small + large + small + large).tables.size(), 2U);
}

TEST(NcclTests, ACutOrGarbledRowIsLeftOutAndReported) {
  for (const char* row : {"8000000 2000000 float sum -1 200.0 40.00 6",
                          "8000000 2000000 float sum -1 2.0 40.00 60.00 0\n",
                          "8000000 2000000 float sum -1 nan 40.00 60.00 0\n"}) {
    const NcclTestsTable table = only_table(kToday + kRow + row);
    EXPECT_EQ(table.rows.size(), 1U);
    EXPECT_EQ(table.notes, std::vector<std::string>{"Left out as cut short or garbled: 1 row."});
  }
}

TEST(NcclTests, WrongElementsMarkTheTable) {
  EXPECT_TRUE(only_table(kToday + kRow.substr(0, kRow.size() - 2) + "12\n").wrong_data);
}

}  // namespace
}  // namespace overlap
