#include "bench/results/result_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <random>

#include "bench/results/google_benchmark.hpp"
#include "bench/results/summary_table.hpp"
#include "harness/base/text.hpp"
#include "harness/contest/contest.hpp"
#include "harness/output/report.hpp"

namespace overlap {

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

/// The bytes of samples to save before a file that is written whole is written again.
std::size_t debt_for(const std::string& text) {
  return text.size() < 16 * kKiB ? 0 : text.size() / 2;
}

Measurement joined(Measurement earlier, const Measurement& later) {
  if (later.status == Status::failed) return later;
  if (later.status == Status::skipped)
    earlier.notes.push_back("a later launch skipped it: " + later.reason);
  earlier.rounds.insert(earlier.rounds.end(), later.rounds.begin(), later.rounds.end());
  earlier.stage = later.stage;
  return earlier;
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

ResultFolder::ResultFolder(fs::path folder, Manifest manifest, bool resume,
                           const std::set<std::string>& reopened)
    : folder_(std::move(folder)), manifest_(std::move(manifest)), facts_(facts_of(manifest_)) {
  require_usable_folder(folder_, resume);
  lock();
  require_usable_folder(folder_, resume);  // another run may have come and gone before the lock
  Rows rows;
  if (resume) {
    SavedRun saved = read_saved_run(folder_);
    if (const std::string reason = why_not_resumable(saved.manifest, manifest_); !reason.empty()) {
      throw InputError(fmt::format("cannot resume {}: it was measured with {}. Its command was: {}",
                                   folder_.string(), reason, saved.manifest.command));
    }
    manifest_ = saved.manifest;
    for (Measurement& each : saved.finished) {
      if (each.status == Status::ok && reopened.contains(contest_name(each.item)))
        each.stage = Stage::partial;
    }
    rows = take_in(saved.finished);
    for (const auto& [name, positions] : contests_) rank(name);
  } else {
    write_manifest();
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    if (is_draft(entry.path())) unlink(entry.path().c_str());
  }
  replace_file(folder_ / kSamplesFile, samples_header() + rows.samples);
  replace_file(folder_ / kTimelinesFile, kTimelinesHeader + rows.timelines);
  write_summary();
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
  for (Measurement measurement : measurements) {
    const std::string name = case_name(measurement.item);
    std::size_t position = summaries_.size();
    std::size_t saved_rounds = 0;
    if (auto earlier = partial_.extract(name)) {
      position = earlier.mapped().first;
      saved_rounds = earlier.mapped().second.rounds.size();
      measurement = joined(std::move(earlier.mapped().second), measurement);
    } else {
      summaries_.emplace_back();
      rows_.emplace_back();
      contests_[contest_name(measurement.item)].push_back(position);
      rows.timelines += timelines_rows(measurement);
    }
    rows.samples += samples_rows(measurement, saved_rounds);
    summaries_[position] = summarise(measurement, facts_);
    if (measurement.stage == Stage::partial) partial_[name] = {position, std::move(measurement)};
  }
  return rows;
}

std::vector<Summary> ResultFolder::members_of(const std::string& contest) const {
  std::vector<Summary> members;
  for (const std::size_t position : contests_.at(contest)) members.push_back(summaries_[position]);
  return members;
}

void ResultFolder::rank(const std::string& contest) {
  const Table table = summary_table(members_of(contest), facts_);
  std::size_t row = 0;
  for (const std::size_t position : contests_.at(contest)) {
    summary_lags_ = summary_lags_ || !rows_[position].empty();
    rows_[position] = to_csv_row(table, row++);
  }
}

void ResultFolder::drop_losers(const std::string& contest, const Variables& just_launched) {
  const std::vector<Summary> members = members_of(contest);
  for (const Contest& rivals : contests_in(members)) {
    for (const Summary* loser : clear_losers(rivals)) {
      if (loser->item.env != just_launched || loser->launches() < kLeastLaunches) continue;
      if (const auto found = partial_.extract(case_name(loser->item)))
        summaries_[found.mapped().first].stage = Stage::dropped;
    }
  }
}

void ResultFolder::write_summary() {
  const std::string text =
      summary_header(manifest_.cases.empty() ? Case{} : manifest_.cases.front(), facts_) +
      join(rows_, "");
  summary_file_.reset();
  summary_file_ = std::make_unique<GrowingFile>(folder_ / kSummaryFile, text);
  summary_debt_ = debt_for(text);
  summary_lags_ = false;
}

void ResultFolder::write_manifest() {
  const std::string text = manifest_text(manifest_);
  replace_file(folder_ / kManifestFile, text);
  manifest_debt_ = debt_for(text);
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

void ResultFolder::add(const std::vector<Measurement>& measurements) {
  const std::size_t saved = rows_.size();
  const Rows rows = take_in(measurements);
  std::set<std::string> contests;
  for (const Measurement& each : measurements) contests.insert(contest_name(each.item));
  for (const std::string& contest : contests) {
    // A gate needs every launch of every case, also of one that has lost.
    if (!partial_.empty() && manifest_.method.rounds == 0 &&
        manifest_.method.launches != kAutoLaunches)
      drop_losers(contest, measurements.front().item.env);
    rank(contest);
  }

  manifest_debt_ -= std::min(manifest_debt_, rows.samples.size());
  summary_debt_ -= std::min(summary_debt_, rows.samples.size());
  if (manifest_lags_ && manifest_debt_ == 0) write_manifest();
  append_to_file(folder_ / kSamplesFile, rows.samples);
  append_to_file(folder_ / kTimelinesFile, rows.timelines);
  if (!summary_lags_)
    summary_file_->append(
        join({rows_.begin() + static_cast<std::ptrdiff_t>(saved), rows_.end()}, ""));
  else if (summary_debt_ == 0)
    write_summary();
  if (summaries_.size() >= 2 * cases_in_benchmark_) write_benchmark();
}

void ResultFolder::restore_order() {
  const std::vector<Variables> environments = environments_of(manifest_.cases);
  std::map<std::string, std::pair<std::ptrdiff_t, std::size_t>> places;
  for (const Case& item : manifest_.cases) {
    places.emplace(
        case_name(item),
        std::pair(std::ranges::find(environments, item.env) - environments.begin(), places.size()));
  }
  const auto place_of = [&](const Summary& each) { return places.at(case_name(each.item)); };
  if (std::ranges::is_sorted(summaries_, {}, place_of)) return;
  std::map<std::pair<std::ptrdiff_t, std::size_t>, std::pair<Summary, std::string>> ordered;
  for (std::size_t i = 0; i < rows_.size(); ++i)
    ordered[place_of(summaries_[i])] = {summaries_[i], rows_[i]};
  std::size_t position = 0;
  for (auto& [place, saved] : ordered) {
    std::tie(summaries_[position], rows_[position]) = std::move(saved);
    ++position;
  }
  summary_lags_ = true;
}

void ResultFolder::finish() {
  if (manifest_.kind != ResultKind::explanation) restore_order();
  if (manifest_lags_) write_manifest();
  if (summary_lags_) write_summary();
  write_benchmark();
}

}  // namespace overlap
