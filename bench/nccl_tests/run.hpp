#pragma once

#include "bench/nccl_tests/log.hpp"

// What the readers of nccl-tests' two formats share.
namespace overlap {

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

/// Fills in the collective and the ranks where the figures allow only one answer, and checks those
/// that the file states against the figures.
void infer_collective_and_ranks(NcclTestsRun& run);

[[noreturn]] void refuse_cpu_times();

}  // namespace overlap
