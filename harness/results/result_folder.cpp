#include "harness/results/result_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <random>

#include "harness/output/render.hpp"
#include "harness/results/google_benchmark.hpp"
#include "harness/results/summary_table.hpp"

namespace overlap::inline results {

namespace fs = std::filesystem;

namespace {

/// A resumed run writes all of these anew, in a folder that may come from anyone.
void require_own_files(const fs::path& folder) {
  constexpr std::pair<const char*, const char*> kMarks[] = {{kManifestFile, "{"},
                                                            {kSummaryFile, "case"},
                                                            {kSamplesFile, "case"},
                                                            {kTimelinesFile, "begin_us"},
                                                            {kBenchmarkFile, "\"context\": {"},
                                                            {kCausesFile, ",real_slowdown,"},
                                                            {kFinalistsFile, "case,backend,ranks,"},
                                                            {kReportFile, kPageMark}};
  for (const auto& [name, mark] : kMarks)
    require_replaceable(folder / name, "a result", marked_with(mark));
}

}  // namespace

std::string default_folder_name(BackendKind backend) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> date{};
  std::strftime(date.data(), date.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
  return fmt::format("results/{}-{}-{:04x}", date.data(), name_of(backend),
                     std::random_device()() & 0xFFFFU);
}

void require_usable_folder(const fs::path& folder, bool resume) {
  const auto refuse = [&](std::string_view reason) {
    return InputError(fmt::format("cannot use {} for results: {}", folder.string(), reason));
  };
  std::error_code error;
  fs::path nearest = fs::absolute(folder);
  while (!exists(symlink_status(nearest, error))) {
    if (error == std::errc::filename_too_long) throw refuse(error.message());
    nearest = nearest.parent_path();
  }
  if (!is_directory(nearest, error)) throw refuse(nearest.string() + " is not a folder");
  if (access(nearest.c_str(), W_OK | X_OK) != 0)
    throw refuse(nearest.string() + ": " + system_reason());
  const bool holds_run = exists(folder / kManifestFile, error);
  if (resume && !holds_run) throw refuse("it holds no run to resume (no manifest.json)");
  if (resume) require_own_files(folder);
  // A run that was killed in its very first write leaves only that draft.
  const auto holds_more = [](const fs::directory_entry& entry) { return !is_draft(entry.path()); };
  if (!resume && std::any_of(fs::directory_iterator(folder, error), {}, holds_more)) {
    throw refuse(holds_run
                     ? "it already holds a run. Add --resume to finish that, or choose another -o"
                     : "it already exists and is not empty. Choose another -o");
  }
}

ResultFolder::ResultFolder(fs::path folder, Manifest manifest, bool resume)
    : folder_(std::move(folder)), manifest_(std::move(manifest)), facts_(facts_of(manifest_)) {
  require_usable_folder(folder_, resume);
  lock();
  require_usable_folder(folder_, resume);  // another run may have come and gone before the lock
  Rows rows;
  if (resume) {
    const SavedRun saved = read_saved_run(folder_);
    if (const std::string reason = why_not_resumable(saved.manifest, manifest_); !reason.empty()) {
      throw InputError(fmt::format("cannot resume {}: it was measured with {}. Its command was: {}",
                                   folder_.string(), reason, saved.manifest.command));
    }
    manifest_ = saved.manifest;
    rows = take_in(saved.finished);
  } else {
    write_manifest();
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    if (is_draft(entry.path())) unlink(entry.path().c_str());
  }
  replace_file(folder_ / kSamplesFile, samples_header() + rows.samples);
  replace_file(folder_ / kTimelinesFile, kTimelinesHeader + rows.timelines);
  summary_file_ = std::make_unique<GrowingFile>(
      folder_ / kSummaryFile,
      summary_header(manifest_.cases.empty() ? Case{} : manifest_.cases.front()) + rows.summary);
}

void ResultFolder::lock() {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error)
    throw InputError(fmt::format("cannot create {}: {}", folder_.string(), error.message()));
  lock_ = std::make_unique<Descriptor>(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some network file systems have no locks; there, only a folder that is not empty is refused.
  if (flock(lock_->get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(fmt::format("another run is writing to {}", folder_.string()));
  }
}

ResultFolder::Rows ResultFolder::take_in(const std::vector<Measurement>& measurements) {
  Rows rows;
  for (const Measurement& measurement : measurements) {
    rows.samples += samples_rows(measurement);
    rows.timelines += timelines_rows(measurement);
    summaries_.push_back(summarise(measurement, facts_));
    rows.summary += to_csv_rows(summary_table({summaries_.back()}, facts_));
  }
  return rows;
}

void ResultFolder::write_manifest() {
  constexpr std::size_t kSmallBytes = 16 * kKiB;
  const std::string text = manifest_text(manifest_);
  replace_file(folder_ / kManifestFile, text);
  manifest_debt_ = text.size() < kSmallBytes ? 0 : text.size() / 2;
  manifest_lags_ = false;
}

void ResultFolder::write_benchmark() {
  replace_file(folder_ / kBenchmarkFile, benchmark_json(summaries_, facts_));
  cases_in_benchmark_ = summaries_.size();
}

void ResultFolder::amend_manifest(const std::function<void(Manifest&)>& change) {
  change(manifest_);
  write_manifest();
}

void ResultFolder::keep_pilots(const std::map<std::string, int>& pilots) {
  manifest_.pilot_calls = pilots;
  manifest_lags_ = true;
  if (manifest_debt_ == 0) write_manifest();
}

void ResultFolder::add(const std::vector<Measurement>& series) {
  const Rows rows = take_in(series);
  manifest_debt_ -= std::min(manifest_debt_, rows.samples.size());
  if (manifest_lags_ && manifest_debt_ == 0) write_manifest();
  append_to_file(folder_ / kSamplesFile, rows.samples);
  append_to_file(folder_ / kTimelinesFile, rows.timelines);
  summary_file_->append(rows.summary);
  if (summaries_.size() >= 2 * cases_in_benchmark_) write_benchmark();
}

void ResultFolder::finish() {
  if (manifest_lags_) write_manifest();
  write_benchmark();
}

}  // namespace overlap::inline results
