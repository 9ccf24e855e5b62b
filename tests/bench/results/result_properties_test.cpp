#include <unistd.h>

#include "bench/results/result_folder.hpp"
#include "harness/base/csv.hpp"
#include "harness/base/files.hpp"
#include "tests/support/generators.hpp"

namespace overlap {
namespace {

namespace fs = std::filesystem;

std::string any_text() {
  return "a" + jumble({"\"", ",", ";", " ", "\t", "#", "=", "'", "\\", "\u00B5s"}, 8) + "z";
}

double any_time() { return static_cast<double>(between(1, 1'000'000'000)) / 1000; }

Measurement any_measurement(std::size_t ranks) {
  Measurement measurement{.item = any_case()};
  if (between(0, 3) == 0) {
    measurement.status = one_of(std::vector{Status::skipped, Status::failed});
    measurement.reason = any_text();
    return measurement;
  }
  measurement.calls = static_cast<int>(between(1, kMostCalls));
  measurement.rounds.assign(static_cast<std::size_t>(between(1, 4)), Round(ranks));
  for (Round& round : measurement.rounds) {
    for (Sample& sample : round) {
      sample = {.compute_us = any_time(),
                .comm_us = any_time(),
                .serial_us = any_time(),
                .overlap_us = any_time(),
                .met_call_us = between(0, 1) == 1 ? any_time() : kNone,
                .call_times_us = {any_time(), any_time()}};
    }
  }
  return measurement;
}

void require_same(const Measurement& read, const Measurement& written) {
  RC_ASSERT(read.item == written.item);
  RC_ASSERT(read.status == written.status);
  RC_ASSERT(read.reason == written.reason);
  RC_ASSERT(read.rounds.size() == written.rounds.size());
  for (std::size_t round = 0; round < read.rounds.size(); ++round) {
    for (std::size_t rank = 0; rank < written.rounds[round].size(); ++rank) {
      const Sample& before = written.rounds[round][rank];
      const Sample& after = read.rounds[round].at(rank);
      RC_ASSERT(after.overlap_us == before.overlap_us);
      RC_ASSERT(after.call_times_us == before.call_times_us);
      RC_ASSERT(sample_cells(after) == sample_cells(before));
    }
  }
}

RC_GTEST_PROP(Results, CellsReadBackAsWritten, ()) {
  const std::vector<std::string> cells = {any_text(), "", any_text(), "-1.5", any_text()};
  const std::vector<CsvRow> rows = parse_csv("a.csv", csv_line(cells) + csv_line(cells), ',');
  RC_ASSERT(rows.size() == 2U);
  RC_ASSERT(rows[1].cells == cells);
}

RC_GTEST_PROP(Results, SurviveACrashInTheNextCaseAndAResume, ()) {
  const fs::path path =
      fs::temp_directory_path() / ("overlap-property-" + std::to_string(getpid()));
  fs::remove_all(path);
  const auto ranks = static_cast<std::size_t>(between(1, 3));
  const std::vector<Measurement> written = {any_measurement(ranks), any_measurement(ranks)};
  RC_PRE(written[0].item != written[1].item);
  const Manifest manifest{.command = any_text(),
                          .machine = Machine(ranks),
                          .cases = {written[0].item, written[1].item}};

  ResultFolder(path, manifest, false).add({written[0]});
  const std::string torn = samples_rows(written[1]);
  append_to_file(path / kSamplesFile,
                 torn.substr(0, static_cast<std::size_t>(between(0, std::ssize(torn)))));
  RC_ASSERT(read_saved_run(path).finished.size() == 1U);
  ResultFolder(path, manifest, true).add({written[1]});

  const SavedRun saved = read_saved_run(path);
  fs::remove_all(path);
  RC_ASSERT(saved.manifest.command == manifest.command);
  RC_ASSERT(saved.finished.size() == 2U);
  for (const std::size_t i : {0U, 1U}) require_same(saved.finished[i], written[i]);
}

}  // namespace
}  // namespace overlap
