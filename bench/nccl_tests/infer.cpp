#include <fmt/format.h>

#include <algorithm>

#include "bench/nccl_tests/run.hpp"
#include "harness/cases/collectives.hpp"

namespace overlap {
namespace {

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

}  // namespace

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

}  // namespace overlap
