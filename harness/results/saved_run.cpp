#include "harness/results/saved_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/core/axes.hpp"
#include "harness/core/csv.hpp"
#include "harness/core/files.hpp"
#include "harness/results/summary_table.hpp"

namespace overlap {
namespace {

constexpr Bytes kMostFileBytes = 4 * kGiB;

/// Calls `visit` for each row with a function that gives a cell by its column's name.
template <typename Visitor>
void for_each_row(const std::filesystem::path& path, Visitor visit) {
  if (!exists(path)) return;
  std::string text = read_text_file(path, kMostFileBytes);
  text.erase(text.rfind('\n') + 1);  // a line that a crash cut short
  const std::vector<CsvRow> rows = parse_csv(path, text, ',');
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const std::vector<std::string>& header = rows[0].cells;
    const auto cell = [&](const std::string& name) -> const std::string& {
      const auto column =
          static_cast<std::size_t>(std::ranges::find(header, name) - header.begin());
      if (column >= rows[i].cells.size()) throw InputError("the cell '" + name + "' is missing");
      return rows[i].cells[column];
    };
    try {
      visit(cell);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", path.string(), rows[i].line, error.what()));
    }
  }
}

std::size_t to_count(const std::string& cell) {
  return cell.empty() ? 0 : static_cast<std::size_t>(parse_integer(cell, 0, INT32_MAX));
}

Manifest read_manifest(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / kManifestFile;
  std::error_code error;
  if (!exists(path, error) && !error) {
    throw InputError(
        fmt::format("{} is not a result folder: it has no {}", folder.string(), kManifestFile));
  }
  const std::string text = read_text_file(path, kMostFileBytes);
  try {
    return parse_manifest(text);
  } catch (const InputError& reason) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(), reason.what()));
  }
}

/// Calls `visit` for each row of summary.csv with the manifest's case, and the row's cells.
template <typename Visitor>
void for_each_case(const std::filesystem::path& folder, const Manifest& manifest, Visitor visit) {
  std::map<std::string, Case> unseen;
  for (const Case& item : manifest.cases) unseen[case_name(item)] = item;
  for_each_row(folder / kSummaryFile, [&](const auto& cell) {
    const auto found = unseen.extract(cell("case"));
    if (!found) throw InputError("the case is repeated, or is not in the manifest");
    visit(found.mapped(), cell);
  });
}

void read_intervals(Timeline& timeline, const auto& cell) {
  const std::vector<double> begins = times_from_cell(cell("begin_us"));
  const std::vector<double> ends = times_from_cell(cell("end_us"));
  if (begins.size() != ends.size()) throw InputError("begin_us and end_us differ in length");
  for (const auto& [lane, intervals] : kTimelineLanes) {
    if (cell("lane") != lane) continue;
    for (std::size_t i = 0; i < ends.size(); ++i)
      (timeline.*intervals).push_back({begins[i], ends[i]});
  }
}

}  // namespace

RecordedRun read_recorded_run(const std::filesystem::path& folder) {
  const Manifest manifest = read_manifest(folder);
  RecordedRun run{folder, facts_of(manifest), describe_environment(manifest), {}};
  for_each_case(folder, manifest, [&](const Case& item, const auto& cell) {
    RecordedCase& recorded = run.cases.emplace_back(
        RecordedCase{item, parse_name<Status>(cell("status")), cell("reason"), {}});
    recorded.item.calls = static_cast<int>(to_count(cell("calls")));
    const auto rounds = static_cast<int>(to_count(cell("rounds")));
    for (std::size_t i = 0; i < kMetrics.size(); ++i) {
      const std::string name(kMetrics[i].name);
      recorded.metrics[i] = {number_from_cell(cell(name)), number_from_cell(cell(name + "_lo")),
                             number_from_cell(cell(name + "_hi")), rounds};
    }
  });
  return run;
}

SavedRun read_saved_run(const std::filesystem::path& folder) {
  SavedRun run{read_manifest(folder), {}};
  std::map<std::string, std::size_t> positions;
  std::vector<std::size_t> round_counts;
  for_each_case(folder, run.manifest, [&](const Case& item, const auto& cell) {
    positions[cell("case")] = run.finished.size();
    run.finished.push_back({.item = item,
                            .status = parse_name<Status>(cell("status")),
                            .reason = cell("reason"),
                            .calls = static_cast<int>(to_count(cell("calls")))});
    if (!cell("notes").empty()) run.finished.back().notes = split(cell("notes"), kNoteSeparator);
    round_counts.push_back(to_count(cell("rounds")));
  });
  for_each_row(folder / kTimelinesFile, [&](const auto& cell) {
    const auto position = positions.find(cell("case"));
    if (position != positions.end()) read_intervals(run.finished[position->second].timeline, cell);
  });

  const std::size_t ranks = run.manifest.machine.size();
  const std::vector<std::string> columns = sample_columns();
  for_each_row(folder / kSamplesFile, [&](const auto& cell) {
    const auto position = positions.find(cell("case"));
    if (position == positions.end()) return;
    std::vector<Round>& rounds = run.finished[position->second].rounds;
    if (rounds.empty() || rounds.back().size() == ranks) rounds.emplace_back();
    if (to_count(cell("round")) != rounds.size() - 1 ||
        to_count(cell("rank")) != rounds.back().size()) {
      throw InputError("the rounds and ranks are out of order");
    }
    std::vector<std::string> cells;
    for (const std::string& column : columns) cells.push_back(cell(column));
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
  for (const auto& [lane, intervals] : kTimelineLanes) {
    std::vector<double> begins;
    std::vector<double> ends;
    for (const Interval& interval : measurement.timeline.*intervals) {
      begins.push_back(interval.begin_us);
      ends.push_back(interval.end_us);
    }
    if (!ends.empty())
      text += csv_line({case_name(measurement.item), lane, times_cell(begins), times_cell(ends)});
  }
  return text;
}

std::string samples_header() { return "case,round,rank," + csv_line(sample_columns()); }

std::string samples_rows(const Measurement& measurement) {
  const std::string name = case_name(measurement.item);
  std::string text;
  for (std::size_t round = 0; round < measurement.rounds.size(); ++round) {
    for (std::size_t rank = 0; rank < measurement.rounds[round].size(); ++rank) {
      text += fmt::format("{},{},{},{}", name, round, rank,
                          csv_line(sample_cells(measurement.rounds[round][rank])));
    }
  }
  return text;
}

}  // namespace overlap
