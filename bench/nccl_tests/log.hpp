#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/cases/case.hpp"

namespace overlap {

// The output of NVIDIA's nccl-tests: text of every vintage, and JSON.

/// One size, out-of-place unless its table is in-place only. Sizes may be 0, and may repeat.
struct NcclTestsRow {
  Bytes size = 0;
  Bytes count = 0;
  std::string type;
  std::string redop;  // empty where the collective reduces nothing
  int root = -1;
  double time_us = kNone;
  double time_error_us = 0;  // from rounding in print
  double algbw_gb_per_s = kNone;
  double busbw_gb_per_s = kNone;
  double in_place_us = kNone;
  bool checked = false;
  bool checked_in_place = false;
  bool wrong = false;
};

inline constexpr const char* kUnknownCollective = "unknown";

/// One sweep. Consecutive runs of one size each, on the same devices, count as one sweep.
struct NcclTestsTable {
  std::string collective = kUnknownCollective;  // spelt as --collective is: "all-reduce"
  bool collective_inferred = false;             // from the columns; the log does not name it
  int ranks = 0;                                // 0 where unknown
  bool ranks_inferred = false;                  // from the figures; the log does not list them
  std::vector<std::string> devices;             // the distinct models
  std::vector<std::string> hosts;               // distinct
  std::string nccl_version;
  bool wrong_data = false;  // its own check of the results failed
  bool in_place_only = false;
  bool unfinished = false;
  bool lacks_rows = false;  // the run did not end, or some rows could not be read
  std::vector<NcclTestsRow> rows;
  std::vector<std::string> notes;

  /// Nothing for a collective that is unknown, or that overlap-bench does not run.
  std::optional<CollectiveKind> kind() const;
};

struct NcclTestsLog {
  std::string name;
  std::vector<NcclTestsTable> tables;   // each with at least one row
  std::vector<std::string> hosts = {};  // also of runs that gave no row
  std::string failure = {};             // "a run died on node-3: ...", where one did
};

/// It has no table if nccl-tests died before its first row. These throw InputError.
NcclTestsLog read_log(const std::string& path);
NcclTestsLog parse_log(std::string_view text);

/// As read_log, but with at least one table.
NcclTestsLog read_results(const std::string& path);

// `report` and `compare` take a path that is a file as an nccl-tests log.

inline bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

inline std::vector<NcclTestsLog> read_logs(const std::vector<std::string>& paths) {
  std::vector<NcclTestsLog> logs;
  for (const std::string& path : paths) {
    if (!is_folder(path)) logs.push_back(read_results(path));
  }
  return logs;
}

inline bool has_log(const std::vector<std::string>& paths) {
  return std::ranges::any_of(paths, [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::exists(path, ignored) && !is_folder(path);
  });
}

// What the readers of nccl-tests' two formats share.

inline constexpr int kMostLoggedRanks = 1 << 20;

/// One run of one program, as the file states it.
struct NcclTestsRun {
  NcclTestsTable table;
  bool has_redop_column = true;
  bool has_root_column = true;
  std::size_t unread_rows = 0;
  std::size_t copies = 1;   // of the program, whose lines are mixed
  bool unfinished = false;  // it has the program's first line, and not its last
};

std::vector<NcclTestsRun> runs_in_text(std::string_view text);
NcclTestsRun run_in_json(std::string_view text);

/// rccl-tests writes an object for each row, as lines or as a list. The text starts with the first.
bool is_rccl_json(std::string_view text);
std::vector<NcclTestsRun> runs_in_rccl_json(std::string_view text);

/// Why a run died, in the log's own words, or empty. What launchers and NCCL print is no sign of
/// that where `all_ended`.
std::string failure_in(std::string_view text, const std::vector<std::string>& hosts,
                       bool all_ended);

/// NCCL numbers its version 2.28.7 as 22807. Empty for what is no such number.
std::string version_of_code(double code);

/// The collective whose program the text names ("./build/all_reduce_perf -b 8"), or empty.
std::string collective_of_program(std::string_view text);

/// 0 for a word that is not one of nccl-tests' types.
Bytes nccl_type_bytes(std::string_view type);

/// Whether a row's time and bandwidth agree, as they do unless the row was garbled.
bool is_coherent(const NcclTestsRow& row);

void add_distinct(std::vector<std::string>& list, std::string_view item);

[[noreturn]] void refuse_cpu_times();

}  // namespace overlap
