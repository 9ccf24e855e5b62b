#include "bench/report/fleet.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include "harness/base/group_by.hpp"
#include "harness/base/text.hpp"
#include "harness/model/axes.hpp"

namespace overlap::inline report {
namespace {

// In typical distances from the median: 4.7 standard deviations, since runs have long tails.
constexpr double kFarApart = 7;
constexpr double kUsualDrift = 1.2;  // unchanged runs, minutes apart, differ by up to 18%

struct Reading {
  std::size_t member;
  const ReportedRun* run;
  const Summary* summary;
  std::string work;
};

std::vector<Reading> readings_of(const std::vector<ShownFolder>& folders) {
  std::vector<Reading> readings;
  for (std::size_t member = 0; member < folders.size(); ++member) {
    for (const ReportedRun& run : folders[member].runs) {
      const RunFacts facts = facts_of(run.manifest);
      const bool has_one_env = environments_of(run.manifest.cases).size() == 1;
      for (const Summary& each : run.summaries) {
        const bool is_racer = each.item.replays() && each.stage != Stage::final;
        if (each.status != Status::ok || is_racer || facts.shared_gpu ||
            std::ranges::count(run.manifest.stand_ins, each.item) > 0)
          continue;
        // A variable that a whole folder has is a property of that box, like one in its shell.
        const std::string name = name_on(each.item, [&](const Axis& axis) {
          return axis.type != ValueType::variables || !has_one_env;
        });
        readings.push_back({member, &run, &each,
                            join({facts.backend_label(), std::to_string(facts.ranks),
                                  std::to_string(gradient_bytes(run.manifest.model)), name},
                                 " ")});
      }
    }
  }
  return readings;
}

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

double typical_distance(std::vector<double> values, double from) {
  for (double& value : values) value = std::abs(value - from);
  return median(values);
}

struct Distances {
  std::vector<double> all;
  std::vector<double> apart;
};

void add_case(const std::vector<Reading>& readings, std::vector<Member>& members,
              std::vector<Distances>& distances) {
  const std::vector<double> logs = log_times(readings);
  const double middle = median(logs);
  // A few runs can agree, or scatter, by chance.
  const double fence = std::clamp(std::fmax(kFarApart * typical_distance(logs, middle), 0),
                                  std::log(kUsualDrift), std::numbers::ln2);
  const auto is_apart = [&](double value) { return std::abs(value - middle) > fence; };
  const bool are_few = 2 * std::ranges::count_if(logs, is_apart) < std::ssize(logs);
  for (std::size_t i = 0; i < readings.size(); ++i) {
    const Reading& reading = readings[i];
    distances[reading.member].all.push_back(logs[i] - middle);
    if (!are_few || !is_apart(logs[i])) continue;
    distances[reading.member].apart.push_back(logs[i] - middle);
    members[reading.member].apart.emplace(facts_of(reading.run->manifest).ranks,
                                          case_name(reading.summary->item));
  }
}

/// Among many cases, one or two are a little apart by chance.
bool is_outlier(const Distances& distances) {
  return 3 * distances.apart.size() >= distances.all.size() ||
         std::ranges::any_of(distances.apart,
                             [](double each) { return std::abs(each) > std::numbers::ln2; });
}

}  // namespace

std::vector<Member> compare_members(const std::vector<ShownFolder>& folders) {
  std::vector<Member> members;
  for (const ShownFolder& folder : folders) members.push_back({&folder});
  std::vector<Distances> distances(folders.size());
  for (const std::vector<Reading>& readings : group_by(readings_of(folders), &Reading::work)) {
    if (readings.size() > 1) add_case(readings, members, distances);
  }
  for (std::size_t i = 0; i < members.size(); ++i) {
    members[i].relative_time = std::exp(mean(distances[i].all));
    members[i].shared_cases = distances[i].all.size();
    members[i].apart_by = std::exp(mean(distances[i].apart));
    if (!is_outlier(distances[i])) members[i].apart.clear();
  }
  return members;
}

std::optional<Step> find_step(const std::vector<double>& nights) {
  constexpr std::size_t kLeastNights = 2;  // on each side; one night alone is an outlier
  constexpr std::size_t kEnoughToAverage = 4;
  constexpr double kLeastStep = 1.1;
  std::vector<double> logs;
  for (const double night : nights) logs.push_back(std::log(night));

  std::optional<Step> found;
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
                ? std::optional(Step{first, std::exp(after - before)})
                : std::nullopt;
  }
  return found;
}

}  // namespace overlap::inline report
