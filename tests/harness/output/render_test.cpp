#include "harness/output/report.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

Report two_rows() {
  Report report;
  for (const auto& [name, time] :
       {std::pair("=a", Estimate{3071.25, 3000, 3100}), {"", Estimate{}}}) {
    Row row;
    row.add("name", name);
    row.add_with_interval("time_us", Cell::time(time));
    row.add("size", Cell::bytes(4 * kMiB));
    row.add("fits", Cell::truth(true));
    row.add_for_people("unused", "");
    report.rows.add(row);
  }
  report.table(
      report.rows
          .view({{"time", "time_us"}, {"nothing", "unused"}, {"name", "name"}, {"size", "size"}})
          .without_empty_columns());
  report.fields = {{"rows", report.rows}};
  return report;
}

TEST(Render, GivesPeopleAViewWithNumbersToTheRight) {
  EXPECT_EQ(render(two_rows(), Format::table),
            "     time  name  size\n"
            "  3.07 ms  =a      4M\n"
            "                   4M\n");
}

TEST(Render, SplitsATableThatIsTooWideAndRepeatsItsFirstColumn) {
  Row row;
  row.add("name", "a");
  for (const char* name : {"first ratio", "second ratio"}) row.add(name, Cell::ratio({1, 0.5, 2}));
  Table table;
  table.add(row);
  Report report;
  report.table(
      table.view({{"name", "name"}, {"one", "first ratio", "the first"}, {"two", "second ratio"}}));
  EXPECT_EQ(render(report, Format::table, {.columns = 30}),
            "  name               one\n"
            "  a     1.00 (0.50-2.00)\n\n"
            "  name               two\n"
            "  a     1.00 (0.50-2.00)\n"
            "    one: the first. Brackets\n    hold 95% intervals.\n");
}

TEST(Render, EndsWithTheAnswerAndKeepsTheDetailsForVerbose) {
  Report report;
  report.begin(Part::answer);
  report.verdict("Do this.", Tone::act);
  report.begin(Part::details);
  report.item("detail");
  report.begin(Part::summary);
  report.item("figure");
  report.page = "p.html";
  EXPECT_EQ(render(report, Format::table),
            "  figure\n  --verbose shows the details.\n\nDo this.\nPage: p.html\n");
  EXPECT_EQ(render(report, Format::table, {.verbose = true}),
            "  figure\n  detail\n\nDo this.\nPage: p.html\n");
}

TEST(Render, RepeatsAVerdictThatItsPasteWouldPushOffTheScreen) {
  const auto with_lines = [](std::size_t count, std::size_t columns) {
    Report report;
    report.begin(Part::answer);
    report.verdict("Do this.", Tone::act);
    report.code(std::vector<std::string>(count, "line"));
    return render(report, Format::table, {.columns = columns});
  };
  EXPECT_THAT(with_lines(30, 80), testing::EndsWith("line\nDo this.\n"));
  EXPECT_THAT(with_lines(10, 80), testing::EndsWith("line\n"));
  EXPECT_THAT(with_lines(30, 0), testing::EndsWith("line\n"));
}

TEST(Render, GivesProgramsEveryColumnOfTheirs) {
  EXPECT_EQ(render(two_rows(), Format::csv),
            "name,time_us,time_us_lo,time_us_hi,size,fits\n"
            "'=a,3071.250,3000.000,3100.000,4194304,true\n"
            ",,,,4194304,true\n");
  EXPECT_THAT(render(two_rows(), Format::json),
              AllOf(HasSubstr(R"("time_us": 3071.25,)"), HasSubstr(R"("time_us": null,)"),
                    HasSubstr(R"("size": 4194304,)"), HasSubstr(R"("fits": true)"),
                    Not(HasSubstr("unused"))));
}

TEST(Table, RefusesARowOrAViewOfOtherColumns) {
  Table table = two_rows().rows;
  Row other;
  other.add("name", "b");
  EXPECT_THROW(table.add(other), std::logic_error);
  EXPECT_THROW(table.view({{"time", "time"}}), std::logic_error);
}

}  // namespace

}  // namespace overlap
