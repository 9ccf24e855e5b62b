#include "bench/results/result_folder.hpp"

#include <unistd.h>

#include <fstream>

#include "harness/base/csv.hpp"
#include "harness/base/files.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

namespace fs = std::filesystem;

class Folder : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(path_); }

  std::string text_of(const char* file) const { return read_text_file(path_ / file, kGiB); }
  void save_first_case() const {
    Measurement first = steady(gemm_case(kMiB), sample_with_overlap(110.25));
    first.notes = {"one, \"quoted\"", "two"};
    ResultFolder folder(path_, manifest_, false);
    folder.amend_manifest([](Manifest& manifest) { manifest.pilot_calls["key"] = 64; });
    folder.add({first});
  }
  std::string resuming() const {
    return complaint([&] { ResultFolder(path_, manifest_, true); });
  }

  fs::path path_ = fs::temp_directory_path() / ("overlap-bench-test-" + std::to_string(getpid()));
  Manifest manifest_{.command = "the command",
                     .machine = two_gpus(),
                     .cases = {gemm_case(kMiB), gemm_case(4 * kMiB)}};
};

TEST_F(Folder, ResumesWithoutLoss) {
  save_first_case();
  const std::string summary = text_of(kSummaryFile);
  const std::string samples = text_of(kSamplesFile);
  const ResultFolder resumed(path_, manifest_, true);
  EXPECT_EQ(resumed.manifest().pilot_calls.at("key"), 64);
  EXPECT_EQ(resumed.summaries().size(), 1U);
  EXPECT_EQ(text_of(kSummaryFile), summary);
  EXPECT_EQ(text_of(kSamplesFile), samples);
}

TEST_F(Folder, DropsWhatACrashLeftHalfWritten) {
  save_first_case();
  const std::string samples = text_of(kSamplesFile);
  const std::string rows = samples_rows(steady(gemm_case(4 * kMiB), sample_with_overlap(1)));
  append_to_file(path_ / kSamplesFile, rows.substr(0, (rows.size() / 2) + 9));
  EXPECT_EQ(resuming(), "(accepted)");
  EXPECT_EQ(text_of(kSamplesFile), samples);
}

TEST_F(Folder, RefusesToResumeOverMissingSamples) {
  save_first_case();
  replace_file(path_ / kSamplesFile, samples_header());
  const std::string summary = text_of(kSummaryFile);
  EXPECT_THAT(resuming(), HasSubstr("lacks samples"));
  EXPECT_EQ(text_of(kSummaryFile), summary);
}

TEST_F(Folder, RefusesToResumeAnotherRun) {
  save_first_case();
  manifest_.machine[1].environment["NCCL_ALGO"] = "Tree";
  EXPECT_THAT(resuming(), HasSubstr("another value of NCCL_ALGO"));
  manifest_.machine[0].versions["nccl"] = "2.30.7";
  EXPECT_THAT(resuming(), HasSubstr("other library versions"));
  manifest_.cases.pop_back();
  EXPECT_THAT(resuming(), HasSubstr("other cases. Its command was: the command"));
}

TEST_F(Folder, IsNeverOverwrittenOrShared) {
  const ResultFolder first(path_, manifest_, false);
  EXPECT_THAT(complaint([&] { ResultFolder(path_, manifest_, false); }),
              HasSubstr("already holds a run"));
  EXPECT_THAT(resuming(), HasSubstr("another run is writing"));
}

Bytes bytes_written_so_far() {
  std::ifstream counters("/proc/self/io");
  Bytes count = 0;
  for (std::string name; counters >> name >> count && name != "wchar:";) continue;
  return count;
}

TEST_F(Folder, CostsWritesInProportionToItsSize) {
  if (!fs::exists("/proc/self/io")) GTEST_SKIP() << "this kernel counts no writes";
  manifest_.cases.clear();
  for (Bytes size = 4; size <= 800; size += 4) manifest_.cases.push_back(gemm_case(size));
  const Bytes before = bytes_written_so_far();
  ResultFolder folder(path_, manifest_, false);
  std::map<std::string, int> pilots;
  for (const Case& item : manifest_.cases) {
    pilots[std::to_string(item.size)] = 8;
    folder.keep_pilots(pilots);
    folder.add({steady(item, sample_with_overlap(110), 2)});
  }
  folder.finish();
  const Bytes written = bytes_written_so_far() - before;

  Bytes kept = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(path_)) kept += file.file_size();
  EXPECT_GE(written, kept);
  EXPECT_LT(written, 4 * kept);
  const SavedRun saved = read_saved_run(path_);
  EXPECT_EQ(saved.finished.size(), 200U);
  EXPECT_EQ(saved.manifest.pilot_calls, pilots);
}

TEST_F(Folder, RefusesANewerFormat) {
  save_first_case();
  replace_file(path_ / kManifestFile, R"({"format_version": 99})");
  EXPECT_THAT(resuming(), HasSubstr("format version is 99"));
}

TEST_F(Folder, OfFormatOneOpensWhole) {
  const fs::path sample = fs::path(SAMPLES_DIR) / "format-1";
  fs::copy(sample, path_);
  manifest_ = read_saved_run(path_).manifest;
  ASSERT_EQ(resuming(), "(accepted)");
  const auto saved = parse_csv("saved", read_text_file(sample / kSummaryFile, kGiB), ',');
  const auto rebuilt = parse_csv("rebuilt", text_of(kSummaryFile), ',');
  ASSERT_EQ(saved.size(), 9U);
  ASSERT_EQ(rebuilt.size(), saved.size());
  for (std::size_t row = 0; row < saved.size(); ++row) {
    std::map<std::string, std::string> cells;
    for (std::size_t i = 0; i < rebuilt[0].cells.size(); ++i)
      cells[rebuilt[0].cells[i]] = rebuilt[row].cells[i];
    for (std::size_t i = 0; i < saved[0].cells.size(); ++i)
      EXPECT_EQ(cells[saved[0].cells[i]], saved[row].cells[i]);
  }
}

}  // namespace
}  // namespace overlap
