#include "bench/report/fleet.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include "harness/base/statistics.hpp"
#include "harness/base/text.hpp"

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

}  // namespace overlap
