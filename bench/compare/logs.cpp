#include "bench/compare/logs.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <functional>
#include <set>
#include <span>

#include "harness/base/text.hpp"
#include "harness/cases/axes.hpp"
#include "harness/cases/collectives.hpp"

namespace overlap {
namespace {

struct LoggedTable {
  const NcclTestsTable* table;
  std::string log;
};

using Tables = std::vector<LoggedTable>;

struct LoggedTimes {
  std::vector<Estimate> rows;
  std::vector<std::string> logs;  // of each row
  std::string incomplete_log;     // of this collective, which may have lost the row
};

void require_real_gpus(const RecordedRun& run) {
  const auto refuse = [&](std::string_view reason) {
    return InputError(
        fmt::format("cannot compare {} with nccl-tests, which ran on GPUs: {}", run.name, reason));
  };
  if (run.facts.backend != BackendKind::cuda) throw refuse("it is from the host back end");
  if (run.facts.simulated) throw refuse("it is simulated");
  if (run.facts.shared_gpu) throw refuse("its ranks took turns on one GPU");
}

/// Empty for a table that can be compared.
std::string objection(const NcclTestsTable& table, const RecordedRun& run) {
  if (table.collective == kUnknownCollective) return join(table.notes, " ");
  if (!table.kind()) return "overlap-bench does not run " + table.collective;
  if (table.ranks == 0) return "it does not show its number of ranks";
  if (table.ranks != run.facts.ranks) {
    return fmt::format("different numbers of ranks: {} in the log, {} in {}", table.ranks,
                       run.facts.ranks, run.name);
  }
  return table.wrong_data ? "its " + table.collective + " gave wrong data" : "";
}

Tables comparable_tables(const std::vector<NcclTestsLog>& logs, const RecordedRun& run,
                         std::vector<std::string>& warnings) {
  Tables tables;
  for (const NcclTestsLog& log : logs) {
    const std::size_t before = tables.size();
    std::vector<std::string> objections;
    for (const NcclTestsTable& table : log.tables) {
      const std::string reason = objection(table, run);
      if (reason.empty()) tables.push_back({&table, log.name});
      add_distinct(objections, reason);
    }
    if (tables.size() == before)
      throw InputError(fmt::format("cannot compare {}: {}", log.name, join(objections, "; ")));
    for (const std::string& reason : objections)
      warnings.push_back(fmt::format("A table of {} is left out: {}", log.name, reason));
  }
  return tables;
}

LoggedTimes logged_times(const Tables& tables, const Case& item, Bytes size) {
  const char* const type = item.dtype == DataType::fp32   ? "float"
                           : item.dtype == DataType::fp16 ? "half"
                                                          : "bfloat16";
  LoggedTimes times;
  for (const auto& [table, log] : tables) {
    if (table->kind() != item.collective) continue;
    if (table->lacks_rows) times.incomplete_log = log;
    for (const NcclTestsRow& row : table->rows) {
      // Older versions do not round a rank's share down to 16 bytes.
      if ((row.size != size && row.size != item.size) || row.type != type) continue;
      if (!row.redop.empty() && row.redop != "sum") continue;
      times.logs.push_back(log);
      times.rows.push_back(time_in(row));
    }
  }
  return times;
}

struct Pairing {
  CaseChange change;
  LoggedTimes logged = {};  // empty where there is nothing to compare
  Estimate ours = {};
};

bool sent_the_like(const RecordedRun& run, const Case& item) {
  return std::ranges::any_of(run.cases, [&](const RecordedCase& each) {
    return each.status == Status::ok && each.item.collective == item.collective &&
           each.item.size == item.size && each.item.dtype == item.dtype;
  });
}

Pairing pair_case(const RecordedCase& recorded, const Tables& tables, const RecordedRun& run,
                  Baseline baseline) {
  const Case& item = recorded.item;
  const int ranks = run.facts.ranks;
  const auto skip = [&](const std::string& reason) {
    return Pairing{{case_name(item), ChangeVerdict::skipped, reason}};
  };
  if (recorded.status == Status::failed)
    return {{case_name(item), ChangeVerdict::failed, recorded.reason}};
  const Estimate whole = recorded.metrics[kCommTime];
  if (!item.has_collective() || item.size == 0) return skip("it times no collective of one size");
  if (ranks == 1) return skip("one rank sends to itself, over no link");
  if (item.total % item.size != 0 || item.total == 0)
    return skip("its total is no multiple of its size, so its collectives differ");
  const std::vector<Message> one = cut_messages(item.collective, item.size, item.size, ranks);
  const LoggedTimes logged = one.empty() ? LoggedTimes{} : logged_times(tables, item, one[0].bytes);
  if (recorded.status == Status::skipped) {
    const bool lost =
        baseline == Baseline::logs && !logged.rows.empty() && !sent_the_like(run, item);
    return {
        {case_name(item), lost ? ChangeVerdict::missing : ChangeVerdict::skipped, recorded.reason}};
  }
  if (logged.rows.empty() && !logged.incomplete_log.empty()) {
    return {{case_name(item), ChangeVerdict::unjudged,
             logged.incomplete_log + " is cut short or garbled, and lacks it"}};
  }
  if (logged.rows.empty()) return skip("the log lacks this collective, size or type");
  const Bytes messages = item.total / item.size;
  const auto count = static_cast<double>(messages) * recorded.repeats;
  return {{case_name(item)}, logged, scaled(whole, 1 / count)};
}

void describe_setups(const Tables& tables, const RecordedRun& run, Baseline baseline,
                     Comparison& comparison) {
  std::vector<std::string> devices;
  std::vector<std::string> versions;
  for (const auto& [table, log] : tables) {
    for (const std::string& device : table->devices) add_distinct(devices, device);
    add_distinct(versions, table->nccl_version);
  }
  const auto add = [&](const char* what, std::string logged, std::string ours) {
    if (logged == ours) return;
    if (logged.empty()) logged = "(not in the log)";
    if (baseline == Baseline::run) std::swap(logged, ours);
    comparison.environment.push_back({what, logged, ours});
  };
  add("tool", "nccl-tests", "overlap-bench");
  add("GPU", join(devices, ", "), run.facts.processor);
  if (const auto version = run.environment.find("nccl version"); version != run.environment.end())
    add("nccl version", join(versions, ", "), version->second);
  if (!devices.empty() && std::ranges::count(devices, run.facts.processor) == 0)
    comparison.warnings.emplace_back("The log is from another model of GPU.");
}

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

/// Of the new side nothing is left out: a slow row may be the very regression.
MetricChange compare_new_rows(const std::vector<Estimate>& base, const std::vector<Estimate>& rows,
                              const Criteria& criteria, double stretch) {
  std::vector<double> medians;
  for (const Estimate& row : rows) medians.push_back(row.median);
  return compare_metric(kCommTime, base,
                        {median(medians), std::ranges::min(rows, {}, &Estimate::lo).lo,
                         std::ranges::max(rows, {}, &Estimate::hi).hi, kLeastRounds},
                        {criteria.threshold, stretch});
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

/// A sentence for each log in which a run died.
std::vector<std::string> failures_in(const std::vector<NcclTestsLog>& logs) {
  std::vector<std::string> failures;
  for (const NcclTestsLog& log : logs) {
    if (!log.failure.empty()) failures.push_back(fmt::format("In {}, {}", log.name, log.failure));
  }
  return failures;
}

}  // namespace

Comparison compare_with_logs(const std::vector<NcclTestsLog>& logs, const RecordedRun& run,
                             Baseline baseline, const Criteria& criteria) {
  require_real_gpus(run);
  Comparison comparison{.warnings = failures_in(logs)};
  const Tables tables = comparable_tables(logs, run, comparison.warnings);
  std::vector<Pairing> pairings;
  for (const RecordedCase& each : run.cases)
    pairings.push_back(pair_case(each, tables, run, baseline));
  const auto paired = static_cast<std::size_t>(std::ranges::count_if(
      pairings, [](const Pairing& each) { return !each.logged.rows.empty(); }));
  if (paired == 0) {
    throw InputError(fmt::format(
        "cannot compare different work: {} measured no collective, size and type that the log has, "
        "with a total that is a multiple of the size",
        run.name));
  }
  const double stretch = widening(paired);
  std::set<std::string> odd_logs;
  for (auto& [change, logged, ours] : pairings) {
    if (!logged.rows.empty()) {
      const MetricChange time =
          baseline == Baseline::logs
              ? compare_metric(kCommTime, logged.rows, ours, {criteria.threshold, stretch})
              : compare_new_rows({ours}, logged.rows, criteria, stretch);
      for (const std::size_t row : time.left_out) odd_logs.insert(logged.logs[row]);
      change = {change.name, time.verdict, time.reason, {time}};
    }
    comparison.cases.push_back(std::move(change));
  }
  for (const Case& item : run.unreached) {
    comparison.cases.push_back({case_name(item), ChangeVerdict::unjudged, run.why_unreached()});
  }
  for (const std::string& log : odd_logs) {
    comparison.warnings.push_back(
        log + " stands apart from the other logs at some sizes, and is left out there");
  }
  describe_setups(tables, run, baseline, comparison);
  comparison.warnings.emplace_back(
      "Times are of one collective. nccl-tests gives no interval, so its noise is not counted "
      "unless several logs are given. It averages the ranks unless run with -a 3; overlap-bench "
      "takes the slowest.");
  return comparison;
}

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
