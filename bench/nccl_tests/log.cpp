#include "bench/nccl_tests/log.hpp"

#include <fmt/format.h>
#include <map>
#include <set>

#include "harness/base/files.hpp"
#include "harness/base/text.hpp"
#include "harness/cases/collectives.hpp"

namespace overlap {
namespace {

constexpr Bytes kMostLogBytes = 256 * kMiB;

bool same_setup(const NcclTestsTable& a, const NcclTestsTable& b) {
  return a.collective == b.collective && a.ranks == b.ranks && a.devices == b.devices &&
         a.hosts == b.hosts && a.nccl_version == b.nccl_version && a.wrong_data == b.wrong_data &&
         a.in_place_only == b.in_place_only;
}

/// Scripts often start the program once for each size. A size that does not rise starts a new
/// sweep, which may have had other settings.
std::vector<NcclTestsRun> join_single_sizes(std::vector<NcclTestsRun> runs) {
  std::vector<NcclTestsRun> joined;
  bool open = false;
  for (NcclTestsRun& run : runs) {
    const bool single = run.table.rows.size() == 1;
    if (open && single && same_setup(joined.back().table, run.table) &&
        joined.back().table.rows.back().size < run.table.rows[0].size) {
      joined.back().table.rows.push_back(run.table.rows[0]);
      joined.back().unread_rows += run.unread_rows;
      joined.back().unfinished |= run.unfinished;
    } else {
      joined.push_back(std::move(run));
    }
    open = single;
  }
  return joined;
}

void note_unknown_types(NcclTestsTable& table) {
  std::vector<std::string> types;
  for (const NcclTestsRow& row : table.rows) {
    if (nccl_type_bytes(row.type) == 0) add_distinct(types, row.type);
  }
  if (types.empty()) return;
  table.notes.push_back("Rows of an unknown type are read as they stand: " + join(types, ", ") +
                        ".");
}

void note_layout(NcclTestsTable& table, std::size_t copies) {
  if (table.in_place_only) {
    for (NcclTestsRow& row : table.rows) row.in_place_us = row.time_us;
    table.notes.emplace_back("The run timed only in-place collectives, so all times are theirs.");
  }
  if (copies > 1) {
    table.notes.push_back(fmt::format(
        "The log mixes the lines of several {}copies: nccl-tests was built without MPI, so the {} "
        "processes did not talk to each other. Build it with MPI=1.",
        table.ranks == 1 ? "one-rank " : "", copies));
  }
}

/// The values of busbw over size / time that every row's rounding allows.
struct FactorRange {
  double lo = 0;
  double hi = 2;

  bool holds(double factor) const { return lo <= factor && factor <= hi; }
};

FactorRange bus_factors(const std::vector<NcclTestsRow>& rows) {
  constexpr double kBandwidthError = 0.00501;
  FactorRange range;
  for (const NcclTestsRow& row : rows) {
    if (row.size == 0) continue;
    const double kilobytes = static_cast<double>(row.size) / 1000;
    range.lo = std::max(range.lo, (row.busbw_gb_per_s - kBandwidthError) *
                                      (row.time_us - row.time_error_us) / kilobytes);
    range.hi = std::min(range.hi, (row.busbw_gb_per_s + kBandwidthError) *
                                      (row.time_us + row.time_error_us) / kilobytes);
  }
  return range;
}

/// How many times `count` elements go into `size`: the ranks, where each has a share, and
/// otherwise 1. It is 0 where the row does not tell.
int shares(const NcclTestsRow& row) {
  const Bytes element = nccl_type_bytes(row.type);
  if (element == 0 || row.count == 0 || row.size % element != 0) return 0;
  const Bytes elements = row.size / element;
  if (elements % row.count != 0 || elements / row.count > kMostLoggedRanks) return 0;
  return static_cast<int>(elements / row.count);
}

/// The collectives that would print such a table.
std::vector<std::string> candidates(const NcclTestsRun& run, const NcclTestsRow& row,
                                    const FactorRange& factors) {
  const int parts = shares(row);
  const bool reduces = !row.redop.empty();
  // One rank sends nothing, so a bus bandwidth shows that the list of devices was cut.
  if (parts == 0 || (run.table.ranks == 1 && parts == 1 && factors.holds(0))) return {};
  if (row.root >= 0) {
    if (parts > 1) return {"gather", "scatter"};
    return {reduces ? "reduce" : "broadcast"};
  }
  // sendrecv and alltoall have no in-place form, and so print no check for it.
  const bool skips_in_place = row.checked && !row.checked_in_place && applies(row.in_place_us);
  if (parts > 1) {
    if (reduces) return {"reduce-scatter"};
    if (skips_in_place) return {"all-to-all"};
    if (row.checked_in_place || !run.has_redop_column) return {"all-gather"};
    return {"all-gather", "all-to-all"};
  }
  if (!reduces) return {"sendrecv", "broadcast"};
  if (factors.hi < 0.5) return {};
  // Since there has been a root column, sendrecv prints "sum" too; its factor is that of 2 ranks.
  if (!run.has_root_column || row.checked_in_place || factors.lo > 1) return {"all-reduce"};
  if (skips_in_place || (run.table.ranks > 2 && factors.hi < 1.3)) return {"sendrecv"};
  return {"all-reduce", "sendrecv"};
}

/// 0 unless exactly one number of ranks gives such a factor.
int all_reduce_ranks(const FactorRange& factors) {
  if (factors.lo > factors.hi || factors.hi >= 2) return 0;
  const double least = std::ceil(2 / (2 - factors.lo));
  return least == std::floor(2 / (2 - factors.hi)) && least <= kMostLoggedRanks
             ? static_cast<int>(least)
             : 0;
}

void settle_ranks(NcclTestsTable& table, const NcclTestsRow& row, const FactorRange& factors) {
  const bool all_reduce = table.kind() == CollectiveKind::all_reduce;
  const int implied = all_reduce ? all_reduce_ranks(factors) : shares(row) > 1 ? shares(row) : 0;
  // A list of devices may have been trimmed by whoever pasted it.
  const bool contradicted =
      table.ranks > 0 &&
      (all_reduce ? factors.lo <= factors.hi &&
                        !factors.holds(bus_factor(CollectiveKind::all_reduce, table.ranks))
                  : implied > 0 && implied != table.ranks);
  if (contradicted) {
    table.notes.push_back(fmt::format("The log lists {}, which does not fit its figures.",
                                      counted(static_cast<std::size_t>(table.ranks), "rank")));
  }
  if (table.ranks > 0 && !contradicted) return;
  table.ranks = implied;
  table.ranks_inferred = implied > 0;
}

/// Fills in the collective and the ranks where the figures allow only one answer, and checks those
/// that the file states against the figures.
void infer_collective_and_ranks(NcclTestsRun& run) {
  NcclTestsTable& table = run.table;
  const NcclTestsRow& largest = *std::ranges::max_element(table.rows, {}, &NcclTestsRow::size);
  const FactorRange factors = bus_factors(table.rows);
  const std::vector<std::string> possible = candidates(run, largest, factors);
  // A command line above a table may belong to another run, so the columns must bear it out.
  const bool has_own_columns = table.collective != "hypercube" && table.collective != "alltoallv";
  if (table.collective != kUnknownCollective && has_own_columns && !possible.empty() &&
      std::ranges::count(possible, table.collective) == 0) {
    table.notes.push_back(fmt::format("The log names {}, but the table is that of {}.",
                                      table.collective, join(possible, " or ")));
    table.collective = kUnknownCollective;
  } else if (table.collective == kUnknownCollective && possible.size() == 1) {
    table.collective = possible[0];
    table.collective_inferred = true;
  } else if (table.collective == kUnknownCollective) {
    table.notes.push_back(fmt::format(
        "The log does not name its collective{}. To name it, put the command line, such as "
        "'all_reduce_perf', on a line above the table.",
        possible.empty() ? "" : ", which could be " + join(possible, " or ")));
  }
  settle_ranks(table, largest, factors);
}

}  // namespace

std::optional<CollectiveKind> NcclTestsTable::kind() const {
  for (const auto& spelling : names<CollectiveKind>().spellings) {
    if (spelling.text == collective) return spelling.value;
  }
  return std::nullopt;
}

std::string version_of_code(double code) {
  if (!applies(code) || code < 20000 || code >= 1e6) return "";
  const auto version = static_cast<int>(code);
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

std::string collective_of_program(std::string_view text) {
  static const std::map<std::string_view, const char*> kPrograms = {
      {"all_reduce", "all-reduce"}, {"all_gather", "all-gather"},
      {"alltoall", "all-to-all"},   {"reduce_scatter", "reduce-scatter"},
      {"alltoallv", "alltoallv"},   {"broadcast", "broadcast"},
      {"reduce", "reduce"},         {"gather", "gather"},
      {"scatter", "scatter"},       {"sendrecv", "sendrecv"},
      {"hypercube", "hypercube"}};
  std::set<std::string> named;
  for (auto end = text.find("_perf"); end != text.npos; end = text.find("_perf", end + 1)) {
    const std::string_view before =
        text.substr(0, end).substr(end - std::min<std::size_t>(end, 20));
    const auto found =
        kPrograms.find(before.substr(before.find_last_not_of("abcdefghijklmnopqrstuvwxyz_") + 1));
    if (found != kPrograms.end()) named.insert(found->second);
  }
  return named.size() > 1 ? kUnknownCollective : named.empty() ? "" : *named.begin();
}

Bytes nccl_type_bytes(std::string_view type) {
  static const std::map<std::string_view, Bytes> kTypes = {
      {"char", 1},   {"int8", 1},     {"uint8", 1},    {"f8e4m3", 1},  {"f8e5m2", 1}, {"half", 2},
      {"int", 4},    {"int32", 4},    {"uint32", 4},   {"float", 4},   {"int64", 8},  {"uint64", 8},
      {"double", 8}, {"bfloat16", 2}, {"fp8_e4m3", 1}, {"fp8_e5m2", 1}};
  const auto found = kTypes.find(type);
  return found == kTypes.end() ? 0 : found->second;
}

bool is_coherent(const NcclTestsRow& row) {
  constexpr double kMostFigure = 1e12;
  for (const double figure : {row.time_us, row.algbw_gb_per_s, row.busbw_gb_per_s}) {
    if (!applies(figure) || figure < 0 || figure > kMostFigure) return false;
  }
  if (row.size == 0) return true;
  if (row.time_us <= row.time_error_us) return false;
  const double kilobytes = static_cast<double>(row.size) / 1000;
  // Older all-gathers and reduce-scatters leave a rank's own share, up to half, out of algbw.
  return row.algbw_gb_per_s <= 1.01 * kilobytes / (row.time_us - row.time_error_us) + 0.01 &&
         row.algbw_gb_per_s >= 0.49 * kilobytes / (row.time_us + row.time_error_us) - 0.01;
}

void add_distinct(std::vector<std::string>& list, std::string_view item) {
  constexpr std::size_t kMostItems = 16384;
  std::string name = printable(item);
  if (!name.empty() && list.size() < kMostItems && std::ranges::count(list, name) == 0)
    list.push_back(std::move(name));
}

void refuse_cpu_times() {
  throw InputError(
      "it holds the CPU's time to enqueue, not the collective's; run nccl-tests without -C 1");
}

NcclTestsLog parse_log(std::string_view text) {
  const std::string_view start =
      text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  std::vector<NcclTestsRun> runs = is_rccl_json(start)      ? runs_in_rccl_json(start)
                                   : start.starts_with('{') ? std::vector{run_in_json(text)}
                                                            : runs_in_text(text);
  NcclTestsLog log;
  for (const NcclTestsRun& run : runs) {
    for (const std::string& host : run.table.hosts) add_distinct(log.hosts, host);
  }
  const auto empty_runs = std::erase_if(runs, [](auto& run) { return run.table.rows.empty(); });
  const bool all_ended =
      empty_runs == 0 && !runs.empty() && std::ranges::none_of(runs, &NcclTestsRun::unfinished);
  log.failure = failure_in(text, log.hosts, all_ended);
  if (log.failure.empty() && empty_runs > 0)
    log.failure = "nccl-tests started, but a run holds no whole row of results";
  if (runs.empty() && log.failure.empty()) {
    throw InputError(start.empty()
                         ? "it is empty"
                         : "it is not nccl-tests output: no row of size, count, type and time");
  }
  std::vector<NcclTestsTable>& tables = log.tables;
  for (NcclTestsRun& run : join_single_sizes(std::move(runs))) {
    infer_collective_and_ranks(run);
    NcclTestsTable& table = tables.emplace_back(std::move(run.table));
    table.wrong_data |= std::ranges::any_of(table.rows, &NcclTestsRow::wrong);
    table.unfinished = run.unfinished;
    table.lacks_rows = run.unfinished || run.unread_rows > 0;
    if (run.unfinished) table.notes.emplace_back("The run did not end, or its end is cut off.");
    note_unknown_types(table);
    note_layout(table, run.copies);
    if (run.unread_rows > 0)
      table.notes.push_back("Left out as cut short or garbled: " + counted(run.unread_rows, "row") +
                            ".");
  }
  if (empty_runs > 0 && !tables.empty())
    tables.back().notes.push_back("The file also holds " + counted(empty_runs, "run") +
                                  " without results.");
  return log;
}

NcclTestsLog read_log(const std::string& path) {
  const std::string text = read_text_file(path, kMostLogBytes);
  try {
    NcclTestsLog log = parse_log(text);
    log.name = printable(path);
    return log;
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot read {}: {}", path, error.what()));
  }
}

NcclTestsLog read_results(const std::string& path) {
  NcclTestsLog log = read_log(path);
  if (log.tables.empty())
    throw InputError(fmt::format("cannot read {}: it has no results: {}", path, log.failure));
  return log;
}

}  // namespace overlap
