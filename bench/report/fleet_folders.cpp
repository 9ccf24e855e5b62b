#include "bench/report/fleet_folders.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "harness/base/group_by.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

struct Reading {
  Member* member;
  const Summary* summary;
  std::string work;
};

/// Overlapped times compare only where the work is the same, and pilots give a slow box fewer
/// calls. So each amount of work is placed by what its parts take alone, scaled to the usual calls.
std::vector<double> log_times(const std::vector<Reading>& readings) {
  std::vector<double> calls;
  for (const Reading& each : readings) calls.push_back(each.summary->calls);
  const double usual_calls = median(calls);
  struct Logs {
    std::vector<double> overlapped, alone;
  };
  std::map<std::pair<int, int>, Logs> by_work;
  for (const Reading& each : readings) {
    const Summary& summary = *each.summary;
    Logs& logs = by_work[{summary.calls, summary.repeats}];
    logs.overlapped.push_back(std::log(summary[&Figures::overlap_us].median));
    logs.alone.push_back(
        std::log(std::fmax(summary[&Figures::compute_us].median * usual_calls / summary.calls, 0) +
                 std::fmax(summary[&Figures::comm_us].median / summary.repeats, 0)));
  }
  std::vector<double> times;
  for (const Reading& each : readings) {
    const Logs& alike = by_work.at({each.summary->calls, each.summary->repeats});
    times.push_back(std::log((*each.summary)[&Figures::overlap_us].median) +
                    (by_work.size() == 1 ? 0 : median(alike.alone) - median(alike.overlapped)));
  }
  return times;
}

void add_faults(const ReportedRun& run, const std::string& where, Member& member) {
  const auto failed = std::ranges::find(run.summaries, Status::failed, &Summary::status);
  if (failed != run.summaries.end()) {
    const auto count = static_cast<std::size_t>(
        std::ranges::count(run.summaries, Status::failed, &Summary::status));
    member.faults.push_back(
        fmt::format("failed{} in {}: {}", where, counted(count, "case"), failed->reason));
  }
  if (const std::size_t finished = count_finished(run.summaries);
      is_unfinished(run.manifest, finished)) {
    member.faults.push_back(fmt::format("is unfinished{}: it has {} of {}", where, finished,
                                        counted(run.manifest.cases.size(), "case")));
  }
}

Member describe(const ShownFolder& folder) {
  const Manifest& first = folder.runs.front().manifest;
  Member member{folder.name, folder.host(), folder.created(), name_of(first.kind)};
  std::vector<std::string> counts;
  std::vector<int> unreached = rank_counts_in(folder.name);
  for (const ReportedRun& run : folder.runs) {
    const int ranks = facts_of(run.manifest).ranks;
    counts.push_back(std::to_string(ranks));
    std::erase(unreached, ranks);
    add_faults(run, folder.has_parts() ? fmt::format(" with {} ranks", ranks) : "", member);
    for (const std::string& note : run.manifest.notes) {
      if (note.find("fit-link") != std::string::npos) member.why_other_cases = note;
    }
  }
  if (!unreached.empty())
    member.faults.push_back(
        fmt::format("is unfinished: it has no run with {} ranks", unreached.front()));
  const RunFacts facts = facts_of(first);
  member.setup = fmt::format("{} {} {}{}", join(counts, ","), facts.backend_label(),
                             counts == std::vector<std::string>{"1"} ? "rank" : "ranks",
                             facts.shared_gpu ? " that share a GPU" : "");
  return member;
}

std::string work_in(const ReportedRun& run, const RunFacts& facts, bool has_one_env,
                    const Case& item) {
  // A variable that a whole folder has is a property of that box, like one in its shell.
  const std::string name = name_on(
      item, [&](const Axis& axis) { return axis.type != ValueType::variables || !has_one_env; });
  return join({facts.backend_label(), std::to_string(facts.ranks),
               std::to_string(gradient_bytes(run.manifest.model)), name},
              " ");
}

void add_readings(const ReportedRun& run, Member& member, std::vector<Reading>& readings) {
  const RunFacts facts = facts_of(run.manifest);
  const bool has_one_env = environments_of(run.manifest.cases).size() == 1;
  for (const Summary& each : run.summaries) {
    const std::string work = work_in(run, facts, has_one_env, each.item);
    if (each.status == Status::skipped) member.skipped[work] = each.reason;
    const bool is_racer = facts.depth == Depth::totals && each.stage != Stage::final;
    if (each.status != Status::ok || is_racer || facts.shared_gpu ||
        std::ranges::count(run.manifest.added_cases, each.item) > 0)
      continue;
    readings.push_back({&member, &each, work});
    member.cases[work] = {facts.ranks, case_name(each.item)};
    // `tune` times the collectives alone in too few rounds.
    const double link = std::log(each[&Figures::comm_us].median / each.repeats);
    if (applies(link) && facts.ranks > 1 && facts.depth != Depth::totals)
      member.link.log_times[work] = link;
  }
}

}  // namespace

std::vector<Member> members_of(const std::vector<ShownFolder>& folders) {
  std::vector<Member> members;
  std::ranges::transform(folders, std::back_inserter(members), describe);
  std::vector<Reading> readings;
  for (std::size_t i = 0; i < folders.size(); ++i) {
    for (const ReportedRun& run : folders[i].runs) add_readings(run, members[i], readings);
  }
  for (const std::vector<Reading>& alike : group_by(readings, &Reading::work)) {
    const std::vector<double> times = log_times(alike);
    for (std::size_t i = 0; i < alike.size(); ++i)
      alike[i].member->time.log_times[alike[i].work] = times[i];
  }
  rank_members(members);
  return members;
}

}  // namespace overlap
