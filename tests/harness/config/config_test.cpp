#include "bench/run/command.hpp"
#include "harness/config/command_line.hpp"
#include "harness/config/config_file.hpp"
#include "harness/config/settings.hpp"
#include "harness/config/sweeps.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

std::vector<Case> from_flags(const std::string& flags, BackendKind backend = BackendKind::host) {
  const Commands commands = {run_command(nullptr, {})};
  const Invocation invocation =
      parse_command_line(split("run --compute gemm:8x8x8:fp32 " + flags, ' '), commands);
  return expand_sweeps(invocation.sweeps, backend, 2).cases;
}

Expansion from_toml(const std::string& text, BackendKind backend = BackendKind::host,
                    int ranks = 2) {
  const Request request = parse_toml_config("a.toml", text);
  parse_settings(request.settings);
  validate_sweeps(request.sweeps);
  return expand_sweeps(request.sweeps, backend, ranks);
}

std::string sizes(const std::vector<Case>& cases) {
  std::vector<std::string> texts;
  for (const Case& item : cases)
    texts.push_back(format_bytes(item.size) + "/" + format_bytes(item.total));
  return join(texts, " ");
}

TEST(Flags, SizesComeInListsRangesAndNcclTestsFlags) {
  EXPECT_EQ(sizes(from_flags("--size 1M..4M")), "1M/16M 2M/16M 4M/16M");
  EXPECT_EQ(sizes(from_flags("--size 1M,3M --size 1M")), "1M/12M 3M/12M");
  EXPECT_EQ(sizes(from_flags("-b 1M -e 20M -f 4")), "1M/64M 4M/64M 16M/64M");
}

TEST(Flags, DefaultTotalIsAtLeast256MOnGpus) {
  EXPECT_EQ(sizes(from_flags("--size 1M", BackendKind::cuda)), "1M/256M");
  EXPECT_EQ(sizes(from_flags("--size 128M", BackendKind::cuda)), "128M/512M");
}

TEST(Flags, DefaultSizesFitTheTotal) {
  EXPECT_EQ(sizes(from_flags("--total 32K")), "2K/32K 8K/32K 32K/32K");
  EXPECT_EQ(sizes(from_flags("--collective none")), "1M/4M");
}

TEST(Flags, TheSweepIsTheProductWithEachSeriesTogether) {
  const std::vector<Case> cases =
      from_flags("--size 1M,2M --load none,cpu:1 --release paced,at-once");
  ASSERT_EQ(cases.size(), 8U);
  Case second = cases[0];
  second.size = 2 * kMiB;
  EXPECT_EQ(cases[1], second);
}

TEST(Flags, ImpossibleCasesAreRefused) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"--size 8M --total 4M", "--size: size 8M is larger than total 4M"},
      {"--size 6", "not a whole number of fp32 elements"},
      {"--size 4 --total 1G", "more than 65536 messages"},
      {"--size 4M..1M", "backwards"},
      {"--size 1M,,2M", "empty value"},
      {"--size 32G", "the default total"},
      {"--size 1M -b 1M -e 2M", "not both"},
      {"-b 1M", "needs both"},
      {"--size 4..1G --total 1..64G --calls 1,2,3,4,5,6,7,8,9,10", "more than 10000 cases"},
      {"--sise 1M", "did you mean '--size'"},
      {"-o n\xff", "not UTF-8"},
      {"--rounds 0", "--rounds: '0'"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT(complaint([&] { from_flags(mistake.first); }), HasSubstr(mistake.second));
  }
}

TEST(Toml, TopLevelAxesAreEachSweepsDefault) {
  const auto cases = from_toml(R"(compute = "gemm:8x8x8:fp32"
    size = 1024
    [[sweep]]
    [[sweep]]
    minbytes = "2K"
    maxbytes = "4K")")
                         .cases;
  EXPECT_EQ(sizes(cases), "1K/16K 2K/16K 4K/16K");
}

TEST(Toml, SweepsChooseTheirMachines) {
  const std::string text = R"(compute = "none"
    [[sweep]]
    backend = "cuda"
    min-ranks = 2
    size = "1M"
    [[sweep]]
    backend = "cuda"
    max_ranks = 1
    note = "alone"
    size = "2M")";
  EXPECT_EQ(sizes(from_toml(text, BackendKind::cuda, 8).cases), "1M/256M");
  EXPECT_THAT(from_toml(text, BackendKind::cuda, 1).notes, ElementsAre("alone"));
  EXPECT_THAT(complaint([&] { from_toml(text); }),
              HasSubstr("no sweep in the config applies to the host"));
}

TEST(Toml, ErrorsGiveFileLineKeyAndSpelling) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"[[sweep]]\n\nsise = 1", "a.toml:3: unknown key 'sise'; did you mean 'size'?"},
      {"[[sweep]]\ncollective = 'all-redcue'",
       "a.toml:2: collective: unknown collective 'all-redcue'; did you mean 'all-reduce'?"},
      {"size = 1024\n[[sweep]]\n[[sweep]]\nbackend = 'cuda'\nload = 'sms:1'",
       "a.toml:5: load: unknown load 'sms'"},
      {"[[sweeps]]", "did you mean 'sweep'"},
      {"[[sweep]]\nranks = 2", "a.toml:2: ranks holds for the whole run"},
      {"seed = [1, 2]\n[[sweep]]", "a.toml:1: seed: takes one value"},
      {"size = []", "a.toml:1: size: the list is empty"},
      {"size = 4\nSize = 8", "given twice"},
      {"\nsize = 4M", "a.toml:2: not valid TOML"},
      {"", "holds no sweep"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT(complaint([&] { from_toml(mistake.first); }), HasSubstr(mistake.second));
  }
}

}  // namespace
}  // namespace overlap
