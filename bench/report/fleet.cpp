#include "bench/report/fleet.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "harness/base/algorithms.hpp"
#include "harness/base/statistics.hpp"
#include "harness/base/text.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

// In typical distances from the median: 4.7 standard deviations, since runs have long tails.
constexpr double kFarApart = 7;
constexpr double kUsualDrift = 1.2;  // unchanged runs, minutes apart, differ by up to 18%

double typical_distance(std::vector<double> values, double from) {
  for (double& value : values) value = std::abs(value - from);
  return median(values);
}

struct Distances {
  std::vector<double> all;
  std::vector<double> apart;
};

/// The members that did each piece of work.
std::map<std::string, std::vector<Standing*>> by_work(std::vector<Member>& members,
                                                      Standing Member::* which) {
  std::map<std::string, std::vector<Standing*>> holders;
  for (Member& member : members) {
    for (const auto& [work, time] : (member.*which).log_times)
      holders[work].push_back(&(member.*which));
  }
  return holders;
}

void add_case(const std::string& work, const std::vector<Standing*>& holders,
              std::map<Standing*, Distances>& distances) {
  std::vector<double> logs;
  for (const Standing* each : holders) logs.push_back(each->log_times.at(work));
  const double middle = median(logs);
  // A few runs can agree, or scatter, by chance.
  const double fence = std::clamp(std::fmax(kFarApart * typical_distance(logs, middle), 0),
                                  std::log(kUsualDrift), std::numbers::ln2);
  const auto is_apart = [&](double value) { return std::abs(value - middle) > fence; };
  const bool are_few = 2 * std::ranges::count_if(logs, is_apart) < std::ssize(logs);
  for (std::size_t i = 0; i < holders.size(); ++i) {
    distances[holders[i]].all.push_back(logs[i] - middle);
    if (!are_few || !is_apart(logs[i])) continue;
    distances[holders[i]].apart.push_back(logs[i] - middle);
    holders[i]->apart.insert(work);
  }
}

/// Among many cases, one or two are a little apart by chance.
bool is_outlier(const Distances& distances) {
  return 3 * distances.apart.size() >= distances.all.size() ||
         std::ranges::any_of(distances.apart,
                             [](double each) { return std::abs(each) > std::numbers::ln2; });
}

void rank_by(std::vector<Member>& members, Standing Member::* which) {
  std::map<Standing*, Distances> distances;
  for (const auto& [work, holders] : by_work(members, which)) {
    if (holders.size() > 1) add_case(work, holders, distances);
  }
  for (const auto& [standing, own] : distances) {
    standing->relative = std::exp(mean(own.all));
    standing->shared_cases = own.all.size();
    standing->apart_by = std::exp(mean(own.apart));
    if (!is_outlier(own)) standing->apart.clear();
  }
}

/// A log has only its link's times.
const Standing& main_standing(const Member& member) {
  return member.time.log_times.empty() ? member.link : member.time;
}

/// What most members of one kind measured, and on what.
struct Usual {
  std::set<std::string> work;
  std::string setup;
};

Usual usual_among(const std::vector<Member*>& alike) {
  std::map<std::string, std::size_t> works;
  std::map<std::string, std::size_t> setups;
  std::size_t measured = 0;
  for (const Member* member : alike) {
    if (main_standing(*member).log_times.empty()) continue;
    ++measured;
    ++setups[member->setup];
    for (const auto& [work, time] : main_standing(*member).log_times) ++works[work];
  }
  Usual usual;
  for (const auto& [work, count] : works) {
    if (2 * count > measured) usual.work.insert(work);
  }
  for (const auto& [setup, count] : setups) {
    if (2 * count > measured) usual.setup = setup;
  }
  return usual;
}

/// Empty if it has enough in common with the others.
std::string why_incomparable(const Member& member, const Usual& usual, bool others_compare) {
  const Standing& standing = main_standing(member);
  std::size_t held = 0;
  for (const std::string& work : usual.work) {
    if (member.skipped.contains(work))
      return "it skipped a case that most others measured: " + member.skipped.at(work);
    held += standing.log_times.count(work);
  }
  if (!others_compare) return "";
  const std::string hint = member.why_other_cases.empty() ? "" : ". " + member.why_other_cases;
  if (usual.work.empty())
    return fmt::format("no case was measured by most of them. It ran on {}{}", member.setup, hint);
  // A config can grow from night to night, but a log that lacks a part has lost it.
  const std::size_t needed =
      member.time.log_times.empty() ? usual.work.size() : (usual.work.size() + 1) / 2;
  if (standing.shared_cases > 0 && held >= needed) return "";
  if (!usual.setup.empty() && member.setup != usual.setup)
    return fmt::format("it ran on {}, and most others on {}", member.setup, usual.setup);
  if (held == 0 || standing.shared_cases == 0) return "it has other cases than the rest" + hint;
  return fmt::format("it has only {} of the {} that most others have{}", held,
                     counted(usual.work.size(), "case"), hint);
}

std::string apart_text(const Standing& standing, std::string_view others) {
  return fmt::format("{} as {}, in {} of {}", times_as_long(standing.apart_by), others,
                     standing.apart.size(), counted(standing.shared_cases, "case"));
}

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

std::string Member::full_name() const {
  std::vector<std::string> details = {host, created};
  std::erase(details, "");
  return details.empty() ? name : fmt::format("{} ({})", name, join(details, ", "));
}

void rank_members(std::vector<Member>& members) {
  rank_by(members, &Member::time);
  rank_by(members, &Member::link);
  const bool some_compare = std::ranges::any_of(
      members, [](const Member& each) { return main_standing(each).shared_cases > 0; });
  std::map<std::string, std::vector<Member*>> kinds;
  for (Member& member : members) kinds[member.kind].push_back(&member);
  for (const auto& [kind, alike] : kinds) {
    const Usual usual = usual_among(alike);
    for (Member* member : alike) {
      const std::string reason = why_incomparable(*member, usual, some_compare);
      if (member->faults.empty() && !reason.empty())
        member->faults.push_back("could not be compared: " + reason);
    }
  }
}

std::vector<std::string> fault_sentences(const std::vector<Member>& members) {
  std::vector<std::string> sentences;
  for (const Member& member : members) {
    if (member.faults.empty()) continue;
    const std::string text = member.full_name() + " " + join(member.faults, ". It ");
    sentences.push_back(text.ends_with('.') ? text : text + ".");
  }
  return sentences;
}

std::string outlier_sentence(const Member& member) {
  const std::string start = "Outlier: " + member.full_name();
  if (member.time.apart.empty())
    return member.link.apart.empty() ? ""
                                     : fmt::format("{} has a link that {}.", start,
                                                   apart_text(member.link, "the others'"));
  return fmt::format(
      "{} {}.{}", start, apart_text(member.time, "the others"),
      member.link.apart.empty() ? "" : " Its link " + times_as_long(member.link.apart_by) + ".");
}

std::string spread_sentence(const std::vector<Member>& members, std::string_view noun) {
  std::vector<double> times;
  for (const Member& each : members) {
    if (!each.is_outlier() && applies(main_standing(each).relative))
      times.push_back(main_standing(each).relative);
  }
  const bool has_outliers = std::ranges::any_of(members, &Member::is_outlier);
  if (times.empty())
    return has_outliers
               ? "Nothing else could be compared."
               : fmt::format("The {}s have no case in common, so nothing is compared.", noun);
  const double spread = percentile(times, 1) / percentile(times, 0);
  if (has_outliers)
    return fmt::format("Of the {} besides, the slowest takes {:.2f}x as long as the fastest.",
                       counted(times.size(), noun), spread);
  return fmt::format("{}. The slowest takes {:.2f}x as long as the fastest.",
                     times.size() < 3 ? fmt::format("An outlier takes three {}s to tell", noun)
                                      : fmt::format("No one {} stands apart from the rest", noun),
                     spread);
}

std::string times_as_long(double ratio) {
  return ratio >= 1 ? fmt::format("takes {:.2f}x as long", ratio)
                    : fmt::format("is {:.2f}x as fast", 1 / ratio);
}

std::optional<ChangePoint> find_step(const std::vector<double>& nights) {
  constexpr std::size_t kLeastNights = 2;  // on each side; one night alone is an outlier
  constexpr std::size_t kEnoughToAverage = 4;
  constexpr double kLeastStep = 1.1;
  std::vector<double> logs;
  for (const double night : nights) logs.push_back(std::log(night));

  std::optional<ChangePoint> found;
  double least_misfit = std::numeric_limits<double>::max();
  for (std::size_t first = 1; first < logs.size(); ++first) {
    const auto split = logs.begin() + static_cast<std::ptrdiff_t>(first);
    const double before = median({logs.begin(), split});
    const double after = median({split, logs.end()});
    std::vector<double> misfits;
    for (std::size_t i = 0; i < logs.size(); ++i)
      misfits.push_back(std::abs(logs[i] - (i < first ? before : after)));
    if (mean(misfits) >= least_misfit) continue;
    least_misfit = mean(misfits);
    const std::size_t shorter = std::min(first, logs.size() - first);
    const double least = std::max(kFarApart * median(misfits),
                                  std::log(shorter < kEnoughToAverage ? kUsualDrift : kLeastStep));
    const double gap = std::abs(after - before);
    // The median of two nights lies between them, so one bad night must not pass for a change.
    const auto fits = [&](std::size_t i) { return misfits[i] < gap / 2; };
    const bool lasts = shorter >= kLeastNights && fits(first - 2) && fits(first - 1) &&
                       fits(first) && fits(first + 1);
    found = lasts && gap > std::min(least, std::numbers::ln2)
                ? std::optional(ChangePoint{first, std::exp(after - before)})
                : std::nullopt;
  }
  return found;
}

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
