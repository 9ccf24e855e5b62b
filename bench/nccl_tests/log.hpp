#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/cases/case.hpp"

// The output of NVIDIA's nccl-tests: text of every vintage, and JSON.
namespace overlap {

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

}  // namespace overlap
