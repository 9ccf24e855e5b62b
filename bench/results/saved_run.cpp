#include "bench/results/saved_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "bench/results/summary_table.hpp"
#include "harness/base/csv.hpp"
#include "harness/base/files.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

constexpr Bytes kMostManifestBytes = 256 * kMiB;

/// A row's cells by their columns' names.
class Cells {
 public:
  Cells(const CsvColumns& columns, const std::vector<std::string>& row)
      : columns_(columns), row_(row) {}

  const std::string& operator()(const std::string& name) const {
    const std::string* const cell = columns_.find(row_, name);
    if (cell == nullptr) throw InputError("the cell '" + name + "' is missing");
    return *cell;
  }
  /// For a column that not every folder has.
  std::string or_empty(const std::string& name) const {
    return columns_.has(name) ? (*this)(name) : "";
  }

 private:
  const CsvColumns& columns_;
  const std::vector<std::string>& row_;
};

/// A pipe or a device in someone's folder would never end.
void require_plain_file(const std::filesystem::path& path) {
  std::error_code error;
  if (is_regular_file(path, error)) return;
  throw InputError(fmt::format("cannot read {}: {}", path.string(),
                               error ? error.message() : "it is not a plain file"));
}

/// A last line without its line break may have been trimmed by an editor, or cut short by a crash.
bool is_whole_row(const std::string& line, std::size_t columns) {
  try {
    return csv_cells(line).size() >= columns;
  } catch (const InputError&) {
    return false;
  }
}

/// Line by line, since the samples of a long sweep take gigabytes.
void for_each_row(const std::filesystem::path& path,
                  const std::function<void(const Cells&)>& visit) {
  if (!exists(path)) return;
  require_plain_file(path);
  std::ifstream file(path);
  CsvColumns columns;
  std::size_t number = 0;
  for (std::string line; std::getline(file, line);) {
    try {
      if (++number == 1 && line.starts_with("\uFEFF")) line.erase(0, 3);
      if (file.eof() && !is_whole_row(line, columns.size())) break;
      if (line.find('\0') != std::string::npos)
        throw InputError("it is UTF-16 or binary; save it as UTF-8 text");
      const std::vector<std::string> row = csv_cells(line);
      if (std::ranges::all_of(row, &std::string::empty) || row[0].starts_with('#')) continue;
      if (columns.size() > 0) {
        visit({columns, row});
        continue;
      }
      for (std::size_t i = 0; i < row.size(); ++i) columns.add(row[i], i);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", path.string(), number, error.what()));
    }
  }
  if (!file.eof())
    throw InputError(fmt::format("cannot read {}: {}", path.string(), system_reason()));
}

std::size_t to_count(const std::string& cell) {
  return cell.empty() ? 0 : static_cast<std::size_t>(parse_integer(cell, 0, INT32_MAX));
}

/// Calls `visit` for each row of summary.csv with the manifest's case, and the row's cells.
template <typename Visitor>
void for_each_case(const std::filesystem::path& folder, const Manifest& manifest, Visitor visit) {
  std::map<std::string, Case> unseen;
  for (const Case& item : manifest.cases) unseen[case_name(item)] = item;
  for (const Case& item : manifest.added_cases) unseen[case_name(item)] = item;
  for_each_row(folder / kSummaryFile, [&](const auto& cell) {
    const auto found = unseen.extract(cell("case"));
    if (!found) throw InputError("the case is repeated, or is not in the manifest");
    visit(found.mapped(), cell);
  });
}

Measurement measurement_in(const Case& item, const Cells& cell, ResultKind kind) {
  Measurement result{.item = item,
                     .status = parse_name<Status>(cell("status")),
                     .reason = cell("reason"),
                     .calls = static_cast<int>(to_count(cell.or_empty("calls")))};
  if (!cell("notes").empty()) result.notes = split(cell("notes"), kNoteSeparator);
  for (const auto& [name, text] : kObservedTexts) result.observed.*text = cell.or_empty(name);
  for (const auto& [name, number] : kObservedNumbers)
    result.observed.*number = number_from_cell(cell.or_empty(name));
  const auto one_or_more = [&](const char* name) {
    return std::max(1, static_cast<int>(to_count(cell.or_empty(name))));
  };
  result.method_version = one_or_more("method_version");
  result.repeats = one_or_more("repeats");
  const auto estimate_in = [&](const std::string& name) {
    return Estimate{number_from_cell(cell.or_empty(name)),
                    number_from_cell(cell.or_empty(name + "_lo")),
                    number_from_cell(cell.or_empty(name + "_hi"))};
  };
  result.sustained = {estimate_in("sustained_slowdown"), estimate_in("sustained_serial_slowdown"),
                      number_from_cell(cell.or_empty("sustained_clock_mhz"))};
  if (kind == ResultKind::tuning || !cell.or_empty("stage").empty())
    result.stage = parse_name<Stage>(cell("stage"));
  result.buckets = static_cast<int>(to_count(cell.or_empty("buckets")));
  return result;
}

void read_intervals(std::vector<Timeline>& timelines, std::size_t ranks, const Cells& cell) {
  const std::size_t rank = to_count(cell.or_empty("rank"));
  if (rank >= ranks) throw InputError("the run has no such rank");
  timelines.resize(std::max(timelines.size(), rank + 1));
  Timeline& timeline = timelines[rank];
  const std::vector<double> begins = times_from_cell(cell("begin_us"));
  const std::vector<double> ends = times_from_cell(cell("end_us"));
  if (begins.size() != ends.size()) throw InputError("begin_us and end_us differ in length");
  for (const auto& [stream, intervals] : kTimelineStreams) {
    if (cell("lane") != stream) continue;
    for (std::size_t i = 0; i < ends.size(); ++i)
      (timeline.*intervals).push_back({begins[i], ends[i]});
  }
}

}  // namespace

Manifest read_manifest(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / kManifestFile;
  std::error_code error;
  if (!exists(path, error) && !error) {
    throw InputError(
        fmt::format("{} is not a result folder: it has no {}", folder.string(), kManifestFile));
  }
  require_plain_file(path);
  const std::string text = read_text_file(path, kMostManifestBytes);
  try {
    return parse_manifest(text);
  } catch (const InputError& reason) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(), reason.what()));
  }
}

void for_each_saved_case(
    const std::filesystem::path& folder, const Manifest& manifest,
    const std::function<void(const Measurement&, int rounds, const NumberIn&)>& visit) {
  for_each_case(folder, manifest, [&](const Case& item, const Cells& cell) {
    visit(measurement_in(item, cell, manifest.kind), static_cast<int>(to_count(cell("rounds"))),
          [&](const std::string& column) { return number_from_cell(cell(column)); });
  });
}

SavedRun read_saved_run(const std::filesystem::path& folder) {
  SavedRun run{read_manifest(folder), {}};
  std::map<std::string, std::size_t> positions;
  std::vector<std::size_t> round_counts;
  for_each_case(folder, run.manifest, [&](const Case& item, const auto& cell) {
    positions[cell("case")] = run.finished.size();
    run.finished.push_back(measurement_in(item, cell, run.manifest.kind));
    round_counts.push_back(to_count(cell("rounds")));
  });
  const std::size_t ranks = run.manifest.machine.size();
  for_each_row(folder / kTimelinesFile, [&](const Cells& cell) {
    const auto position = positions.find(cell("case"));
    if (position != positions.end() && run.finished[position->second].status == Status::ok)
      read_intervals(run.finished[position->second].timelines, ranks, cell);
  });

  const std::vector<std::string> columns = sample_columns();
  for_each_row(folder / kSamplesFile, [&](const auto& cell) {
    const auto position = positions.find(cell("case"));
    if (position == positions.end()) return;
    Measurement& saved = run.finished[position->second];
    // Those of a launch that summary.csv did not get to hear of, or of a case that later failed.
    const bool may_have_more = saved.stage == Stage::partial || saved.status != Status::ok;
    if (may_have_more && to_count(cell("round")) >= round_counts[position->second]) return;
    std::vector<Round>& rounds = saved.rounds;
    if (rounds.empty() || rounds.back().size() == ranks) rounds.emplace_back();
    if (to_count(cell("round")) != rounds.size() - 1 ||
        to_count(cell("rank")) != rounds.back().size()) {
      throw InputError("the rounds and ranks are out of order");
    }
    std::vector<std::string> cells;
    for (const std::string& column : columns)
      cells.push_back(column == "overlap_us" ? cell(column) : cell.or_empty(column));
    rounds.back().push_back(sample_from_cells(cells));
  });

  for (std::size_t i = 0; i < run.finished.size(); ++i) {
    const std::vector<Round>& rounds = run.finished[i].rounds;
    if (rounds.size() != round_counts[i] || (!rounds.empty() && rounds.back().size() != ranks)) {
      throw InputError(fmt::format("{} lacks samples of {}", (folder / kSamplesFile).string(),
                                   case_name(run.finished[i].item)));
    }
  }
  return run;
}

std::string timelines_rows(const Measurement& measurement) {
  std::string text;
  for (std::size_t rank = 0; rank < measurement.timelines.size(); ++rank) {
    for (const auto& [stream, intervals] : kTimelineStreams) {
      std::vector<double> begins;
      std::vector<double> ends;
      for (const Interval& interval : measurement.timelines[rank].*intervals) {
        begins.push_back(interval.begin_us);
        ends.push_back(interval.end_us);
      }
      if (!ends.empty())
        text += csv_line({case_name(measurement.item), stream, times_cell(begins), times_cell(ends),
                          std::to_string(rank)});
    }
  }
  return text;
}

std::string samples_header() { return "case,round,rank," + csv_line(sample_columns()); }

std::string samples_rows(const Measurement& measurement, std::size_t first_round) {
  const std::string name = csv_cell(case_name(measurement.item));
  std::string text;
  for (std::size_t round = first_round; round < measurement.rounds.size(); ++round) {
    for (std::size_t rank = 0; rank < measurement.rounds[round].size(); ++rank) {
      text += fmt::format("{},{},{},{}", name, round, rank,
                          csv_line(sample_cells(measurement.rounds[round][rank])));
    }
  }
  return text;
}

}  // namespace overlap
