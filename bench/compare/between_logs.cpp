#include "bench/compare/between_logs.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <functional>
#include <set>
#include <span>
#include "bench/compare/with_logs.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

struct LoggedCase {
  std::vector<Estimate> base, now;
  bool is_wrong = false;  // in the new log
};

std::string row_name(const NcclTestsTable& table, const NcclTestsRow& row, bool with_ranks) {
  std::vector<std::string> parts = {table.collective,
                                    "size:" + format_bytes(row.size),
                                    row.type,
                                    row.redop == "sum" || row.redop == "none" ? "" : row.redop,
                                    row.root > 0 ? fmt::format("root:{}", row.root) : "",
                                    with_ranks ? fmt::format("ranks:{}", table.ranks) : ""};
  std::erase(parts, "");
  return join(parts, "/");
}

/// The distinct values that these logs' tables have.
std::string listed(std::span<const NcclTestsLog> logs,
                   const std::function<std::string(const NcclTestsTable&)>& value_of) {
  std::set<std::string> values;
  for (const NcclTestsLog& log : logs) {
    for (const NcclTestsTable& table : log.tables)
      values.insert(value_of(table).empty() ? "(not in the log)" : value_of(table));
  }
  return join({values.begin(), values.end()}, ", ");
}

/// Returns whether the logs have several numbers of ranks, which a case's name must then tell.
bool describe_logs(std::span<const NcclTestsLog> logs, const Criteria& criteria,
                   Comparison& comparison) {
  const auto difference = [&](const char* what,
                              const std::function<std::string(const NcclTestsTable&)>& value_of) {
    return Difference{what, listed(logs.first(logs.size() - 1), value_of),
                      listed(logs.last(1), value_of)};
  };
  for (const Difference& each :
       {difference("GPU", [](const NcclTestsTable& table) { return join(table.devices, ", "); }),
        difference("host", [](const NcclTestsTable& table) { return join(table.hosts, ", "); }),
        difference("buffers",
                   [](const NcclTestsTable& table) {
                     return table.in_place_only ? "in-place" : "out-of-place";
                   }),
        difference("nccl version", &NcclTestsTable::nccl_version)}) {
    if (each.base != each.now) comparison.environment.push_back(each);
  }
  const Difference ranks = difference("ranks", [](const NcclTestsTable& table) {
    return table.ranks > 0 ? std::to_string(table.ranks) : "";
  });
  const bool has_several = (ranks.base + ranks.now).find(',') != std::string::npos;
  if (ranks.base == ranks.now || has_several) return has_several;
  if (!criteria.is_across("ranks")) {
    throw InputError(
        fmt::format("cannot compare different numbers of ranks: {} in {}, {} in {}. To set them "
                    "side by side, give --across ranks",
                    ranks.base, logs.front().name, ranks.now, logs.back().name));
  }
  comparison.across.push_back(ranks);
  return false;
}

void add_rows(const NcclTestsTable& table, bool is_new, bool with_ranks,
              std::vector<std::string>& order, std::map<std::string, LoggedCase>& cases) {
  for (const NcclTestsRow& row : table.rows) {
    if (row.size == 0) continue;
    const auto [place, is_first] = cases.try_emplace(row_name(table, row, with_ranks));
    if (is_first) order.push_back(place->first);
    LoggedCase& logged = place->second;
    (is_new ? logged.now : logged.base).push_back(time_in(row));
    logged.is_wrong = logged.is_wrong || table.wrong_data;
  }
}

CaseChange change_of(const std::string& name, const LoggedCase& logged, const NcclTestsLog& now,
                     const Criteria& criteria, double stretch) {
  if (logged.is_wrong) return {name, ChangeVerdict::failed, "nccl-tests found wrong data"};
  if (logged.base.empty()) return {name, ChangeVerdict::added, "no baseline measured it"};
  if (logged.now.empty()) {
    const bool is_cut = std::ranges::any_of(now.tables, &NcclTestsTable::lacks_rows);
    const std::string reason =
        is_cut ? now.name + " is cut short or garbled, and lacks it" : "it was not run";
    return {name, is_cut ? ChangeVerdict::unjudged : ChangeVerdict::missing,
            now.failure.empty() ? reason : now.failure};
  }
  const MetricChange time = compare_new_rows(logged.base, logged.now, criteria, stretch);
  return {name, time.verdict, time.reason, {time}};
}

}  // namespace

RunFacts facts_of_log(const NcclTestsLog& log) {
  const NcclTestsTable& table = log.tables.front();
  return {.backend = BackendKind::cuda,
          .ranks = table.ranks,
          .processor = (table.devices.empty() ? "unnamed GPUs" : join(table.devices, " + ")) +
                       ", by nccl-tests"};
}

Comparison compare_logs(const std::vector<NcclTestsLog>& logs, const Criteria& criteria) {
  Comparison comparison;
  const bool with_ranks = describe_logs(logs, criteria, comparison);
  std::vector<std::string> order;
  std::map<std::string, LoggedCase> cases;
  for (const NcclTestsLog& log : logs) {
    const bool is_new = &log == &logs.back();
    for (const NcclTestsTable& table : log.tables) {
      if (table.wrong_data && !is_new)
        throw InputError(
            fmt::format("cannot compare {}: its {} gave wrong data", log.name, table.collective));
      add_rows(table, is_new, with_ranks, order, cases);
    }
  }
  const auto shared = static_cast<std::size_t>(std::ranges::count_if(cases, [](const auto& each) {
    return !each.second.base.empty() && !each.second.now.empty();
  }));
  comparison.warnings = failures_in(logs);
  if (shared == 0) {
    comparison.warnings.insert(
        comparison.warnings.begin(),
        "cannot compare different work: the logs have no collective, size and type in common");
    throw InputError(join(comparison.warnings, ". "));
  }
  for (const std::string& name : order)
    comparison.cases.push_back(
        change_of(name, cases[name], logs.back(), criteria, widening(shared)));
  if (logs.size() == 2)
    comparison.warnings.emplace_back(
        "nccl-tests gives no interval, so its noise is not counted unless several baselines are "
        "given.");
  return comparison;
}

}  // namespace overlap
