#include "bench/report/fleet_logs.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "bench/advice/case_tables.hpp"
#include "bench/nccl_tests/report.hpp"
#include "bench/report/fleet_report.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/statistics.hpp"

namespace overlap {
namespace {

using Logs = std::vector<NcclTestsLog>;

// Of more logs, people read only those that are named. CSV and JSON have all.
constexpr std::size_t kMostLogsInFull = 10;
constexpr std::string_view kLookFirst = "Look first at";

Logs read_set(const std::vector<std::string>& paths) {
  Logs logs;
  for (const std::string& path : paths) {
    try {
      logs.push_back(read_log(path));
    } catch (const InputError& error) {
      if (std::error_code ignored; !std::filesystem::exists(path, ignored)) throw;  // a slip
      logs.push_back({.name = printable(path), .failure = error.what()});
    }
  }
  if (std::ranges::all_of(logs, [](const NcclTestsLog& log) { return log.tables.empty(); })) {
    if (logs.size() == 1) read_results(paths.front());  // which throws, with the cause
    std::vector<std::string> lines = {"none of the logs has results"};
    for (const NcclTestsLog& log : logs) lines.push_back(log.name + ": " + log.failure);
    throw InputError(join(lines, "\n  "));
  }
  return logs;
}

/// The largest size that most logs of each collective reach.
std::map<std::string, double> usual_tops(const Logs& logs) {
  std::map<std::string, std::vector<double>> tops;
  for (const NcclTestsLog& log : logs) {
    for (const NcclTestsTable& table : log.tables)
      tops[table.collective].push_back(
          static_cast<double>(std::ranges::max(table.rows, {}, &NcclTestsRow::size).size));
  }
  std::map<std::string, double> usual;
  for (const auto& [collective, sizes] : tops) usual[collective] = percentile(sizes, 0.5);
  return usual;
}

/// The large sizes are a case each. Single small ones jump about on a sound link, so all of those
/// are one case, by the quickest.
void add_times(const NcclTestsTable& table, double top,
               std::map<std::string, std::vector<double>>& times) {
  constexpr double kLargeRange = 16;
  constexpr Bytes kMostForLatency = 64 * kKiB;
  for (const NcclTestsRow& row : table.rows) {
    const bool is_large = static_cast<double>(row.size) * kLargeRange >= top;
    if (row.size == 0 || (!is_large && row.size > kMostForLatency)) continue;
    times[fmt::format("{} {} {} {} {} {} {}", table.collective, table.ranks, table.hosts.size(),
                      row.type, row.redop, row.root, is_large ? row.size : 0)]
        .push_back(std::log(row.time_us));
  }
}

Member member_of(const NcclTestsLog& log, const std::map<std::string, double>& tops) {
  constexpr std::size_t kMostHostsNamed = 8;
  Member member{log.name,
                log.hosts.size() > kMostHostsNamed
                    ? fmt::format("{} and {} more hosts", log.hosts.front(), log.hosts.size() - 1)
                    : join(log.hosts, ", ")};
  if (!log.failure.empty()) member.faults.push_back("failed: " + log.failure);
  std::map<std::string, std::vector<double>> times;
  for (const NcclTestsTable& table : log.tables) {
    if (table.wrong_data) {
      add_new_notes({"failed: its " + table.collective + " gave wrong data"}, member.faults);
      continue;
    }
    if (table.unfinished && log.failure.empty())
      add_new_notes(
          {"is unfinished: it ends after the size " + format_bytes(table.rows.back().size)},
          member.faults);
    add_times(table, tops.at(table.collective), times);
  }
  for (const auto& [work, logged] : times) member.link.log_times[work] = percentile(logged, 0);
  if (log.tables.empty()) return member;
  const NcclTestsTable& first = log.tables.front();
  member.kind = first.collective;
  member.setup = counted(static_cast<std::size_t>(first.ranks), "rank") +
                 (first.hosts.empty() ? "" : " of " + counted(first.hosts.size(), "host"));
  return member;
}

std::vector<Member> ranked_logs(const Logs& logs) {
  const std::map<std::string, double> tops = usual_tops(logs);
  std::vector<Member> members;
  for (const NcclTestsLog& log : logs) members.push_back(member_of(log, tops));
  rank_members(members);
  for (Member& member : members) {
    if (member.link.apart_by < 1) member.link.apart.clear();  // hosts under one switch are faster
  }
  return members;
}

/// Where one host is in several named logs and in no sound one, it is the likelier cause.
std::vector<std::string> common_hosts(const Logs& logs, const std::vector<Member>& members) {
  std::map<std::string, std::pair<std::size_t, std::size_t>> named_and_all;
  for (std::size_t i = 0; i < logs.size(); ++i) {
    for (const std::string& host : logs[i].hosts) {
      named_and_all[host].first += members[i].is_outlier() ? 1U : 0U;
      ++named_and_all[host].second;
    }
  }
  std::vector<std::string> sentences;
  for (const auto& [host, counts] : named_and_all) {
    if (counts.first > 1 && counts.first == counts.second && counts.second < logs.size())
      sentences.push_back(
          fmt::format("{} {}: all {} of its logs are named here.", kLookFirst, host, counts.first));
  }
  return sentences;
}

/// Those with a fault, and then the slowest.
std::vector<std::size_t> worst_first(const std::vector<Member>& members) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < members.size(); ++i) order.push_back(i);
  sort_by(order, [&](std::size_t i) {
    return std::tuple(members[i].faults.empty(), !members[i].is_outlier(),
                      -std::fmax(members[i].link.relative, 0));
  });
  return order;
}

Row ranking_row(const NcclTestsLog& log, const Member& member) {
  NcclTestsRow largest;
  if (!log.tables.empty())
    largest = std::ranges::max(log.tables.front().rows, {}, &NcclTestsRow::size);
  Row row;
  row.add("file", log.name);
  row.add("hosts", Cell(join(log.hosts, " ")).shown_as(member.host));
  row.add("outlier", member.is_outlier() ? "yes" : "");
  row.add("relative_time", Cell::ratio({member.link.relative}));
  row.add("largest_bytes", log.tables.empty() ? Cell::count(kNone) : Cell::bytes(largest.size));
  row.add("largest_busbw_gb_per_s", Cell::number(largest.busbw_gb_per_s, 2));
  return row;
}

/// The first screen of several logs.
void add_set(Report& report, const std::vector<Member>& members, const Table& ranking,
             std::vector<std::string> conclusions) {
  std::vector<std::string> names;
  std::vector<bool> named;
  for (const std::size_t i : worst_first(members)) {
    named.push_back(members[i].is_outlier());
    if (named.back()) names.push_back(members[i].name);
  }
  report.title(counted(members.size(), "nccl-tests log"));
  add_ranking(report, "Logs, the slowest first",
              ranking
                  .view({{"log", "file"},
                         {"hosts", "hosts"},
                         {"time", "relative_time", "1.10 is 10% slower than the typical log"},
                         {"largest size", "largest_bytes"},
                         {"busbw GB/s", "largest_busbw_gb_per_s", "at that size"},
                         {"outlier", "outlier", "it is slow, failed, or could not be compared"}})
                  .without_empty_columns(),
              named);
  // What to do first must not be among the findings that are cut.
  sort_by(conclusions, [](const std::string& each) { return !each.starts_with(kLookFirst); });
  const Tone tone = names.empty() && conclusions.size() == 1 ? Tone::fine : Tone::act;
  if (!names.empty())
    conclusions.insert(conclusions.begin(), named_sentence(names, members.size(), "log"));
  add_findings(report, conclusions, tone);
}

/// The first screen of one log. Its faults come before what its figures say.
void add_single(Report& report, const NcclTestsLog& log, std::vector<std::string> findings) {
  const bool has_faults = !findings.empty();
  add_overview(report, log);
  std::ranges::move(log_findings(log), std::back_inserter(findings));
  add_findings(report, findings, has_faults ? Tone::failed : Tone::fine);
}

std::vector<std::string> set_conclusions(const Logs& logs, const std::vector<Member>& members) {
  std::vector<std::string> sentences = fault_sentences(members);
  if (logs.size() == 1) return sentences;
  std::size_t collapsing = 0;
  for (const std::size_t i : worst_first(members)) {
    const bool collapses = std::ranges::any_of(
        logs[i].tables, [](const NcclTestsTable& table) { return !collapse_in(table).empty(); });
    if (const std::string sentence = outlier_sentence(members[i]); !sentence.empty())
      sentences.push_back(sentence + (collapses ? " Its bandwidth collapses at large sizes." : ""));
    else if (collapses)
      ++collapsing;
  }
  std::ranges::move(common_hosts(logs, members), std::back_inserter(sentences));
  sentences.push_back(spread_sentence(members, "log"));
  if (collapsing > 0)
    sentences.push_back(
        fmt::format("In {} with a usual time, bandwidth collapses at large sizes. The report of "
                    "one log says where.",
                    counted(collapsing, "log")));
  return sentences;
}

}  // namespace

Report logs_report(const std::vector<std::string>& paths) {
  const Logs logs = read_set(paths);
  const std::vector<Member> members = ranked_logs(logs);
  const std::vector<std::string> conclusions = set_conclusions(logs, members);
  Table ranking;
  for (const std::size_t i : worst_first(members)) ranking.add(ranking_row(logs[i], members[i]));

  Report report;
  const bool shows_all = logs.size() <= kMostLogsInFull;
  if (logs.size() == 1)
    add_single(report, logs.front(), conclusions);
  else
    add_set(report, members, ranking, conclusions);
  report.begin(Part::details);
  report.asides = fault_sentences(members);
  Value::List tables;
  for (std::size_t i = 0; i < logs.size(); ++i) {
    const Report part = log_report(logs[i], members[i].is_outlier(), tables);
    if (shows_all || members[i].is_outlier()) report.append(part);
    report.rows.append(part.rows);
    std::ranges::copy(part.asides, std::back_inserter(report.asides));
  }
  for (std::size_t i = 0; i < logs.size(); ++i) {
    if (logs[i].tables.empty()) report.rows.add_sparse(ranking_row(logs[i], members[i]));
  }
  report.fields = {{"source", "nccl-tests"},
                   {"conclusions", conclusions},
                   {"ranking", ranking},
                   {"tables", tables}};
  return report;
}

}  // namespace overlap
