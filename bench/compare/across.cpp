#include "bench/compare/across.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "harness/base/algorithms.hpp"
#include "harness/base/text.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

std::string values_on(const Axis& axis, const RecordedRun& run) {
  const auto value_of = [&](const RecordedCase& each) { return axis.get(each.item); };
  std::vector<std::string> values;
  for (const auto& alike : group_by(run.cases, value_of)) values.push_back(value_of(alike.front()));
  return join(values, ", ");
}

/// Without the calls, so that where those differ, matching can say so.
std::string shared_name(const Case& item, const Criteria& criteria) {
  return name_on(item, [&](const Axis& axis) {
    return !criteria.is_across(axis.name) && axis.name != "calls";
  });
}

void require_one_value(const RecordedRun& run, const Criteria& criteria) {
  for (const auto& alike : group_by(
           run.cases, [&](const RecordedCase& each) { return shared_name(each.item, criteria); })) {
    for (const Axis& axis : axes()) {
      const auto differs_there = [&](const RecordedCase& each) {
        return axis.get(each.item) != axis.get(alike.front().item);
      };
      if (!criteria.is_across(axis.name) || std::ranges::none_of(alike, differs_there)) continue;
      throw InputError(
          fmt::format("--across: {} has several values of {} ({}), and each side must have one. "
                      "overlap-bench report ranks those of one run",
                      run.name, axis.name, values_on(axis, run)));
    }
  }
}

/// "1.52x as fast", "1.20x to 1.52x as fast in 2 of 3 cases".
std::string lead_text(const std::vector<double>& gains, std::size_t cases) {
  const std::string least = fmt::format("{:.2f}x", percentile(gains, 0));
  const std::string most = fmt::format("{:.2f}x", percentile(gains, 1));
  return fmt::format("{} as fast{}", least == most ? least : least + " to " + most,
                     cases == 1 ? "" : fmt::format(" in {} of {} cases", gains.size(), cases));
}

bool is_amount_of_work(const Difference& difference) {
  const auto& [axis, base, now] = difference;
  const bool drops_a_part =
      (axis == "compute" || axis == "collective") && (base == "none" || now == "none");
  return axis == "total" || axis == "calls" || drops_a_part;
}

bool differs_in_work(const Comparison& comparison) {
  return std::ranges::any_of(comparison.across, [](const Difference& each) {
    const Axis* const axis = find_axis(each.what);
    return axis == nullptr || axis->role == AxisRole::work;
  });
}

std::string side_text(const std::string& name, const Comparison& comparison,
                      std::string Difference::* side) {
  std::vector<std::string> settings;
  for (const Difference& each : comparison.across) settings.push_back(each.what + " " + each.*side);
  return settings.empty() ? name : fmt::format("{} ({})", name, join(settings, "; "));
}

}  // namespace

std::vector<std::string> across_names() {
  std::vector<std::string> names = axis_names();
  names.emplace_back("ranks");
  return names;
}

std::vector<Difference> line_up(std::vector<RecordedRun>& baselines, const RecordedRun& now,
                                const Criteria& criteria) {
  if (criteria.across.empty()) return {};
  require_one_value(now, criteria);
  std::map<std::string, const Case*> partners;
  for (const RecordedCase& each : now.cases)
    partners[shared_name(each.item, criteria)] = &each.item;

  std::vector<Difference> differences;
  for (const std::string& name : criteria.across) {
    const auto values_in = [axis = find_axis(name)](const RecordedRun& run) {
      return axis == nullptr ? std::to_string(run.facts.ranks) : values_on(*axis, run);
    };
    for (const RecordedRun& base : baselines) {
      if (values_in(base) == values_in(baselines.front())) continue;
      throw InputError(fmt::format(
          "--across: the baselines are one side, but {} has {} {} and {} has {}",
          baselines.front().name, name, values_in(baselines.front()), base.name, values_in(base)));
    }
    if (values_in(baselines.front()) != values_in(now))
      differences.push_back({name, values_in(baselines.front()), values_in(now)});
  }
  for (RecordedRun& base : baselines) {
    require_one_value(base, criteria);
    for (RecordedCase& each : base.cases) {
      const auto partner = partners.find(shared_name(each.item, criteria));
      if (partner == partners.end()) continue;
      const int calls = each.item.calls;
      const bool keeps_calls = !criteria.is_across("calls") && each.item.names_kernel() &&
                               partner->second->names_kernel();
      each.item = *partner->second;
      if (keeps_calls) each.item.calls = calls;
    }
  }
  return differences;
}

std::string across_hint(const RecordedRun& base, const RecordedRun& now, const Criteria& criteria) {
  std::vector<std::string> names = criteria.across;
  std::vector<std::string> differences;
  bool totals_differ = false;
  bool has_several = false;
  for (const Axis& axis : axes()) {
    const std::string before = values_on(axis, base);
    const std::string after = values_on(axis, now);
    if (before == after || before.empty() || after.empty() || axis.name == "calls" ||
        criteria.is_across(axis.name))
      continue;
    differences.push_back(fmt::format("{} ({} against {})", axis.name, before, after));
    names.push_back(axis.name);
    has_several = has_several || (before + after).find(", ") != std::string::npos;
    totals_differ = totals_differ || axis.name == "total";
  }
  if (differences.empty()) return "";
  if (has_several)
    return fmt::format(
        ". They differ in {}. With one value on each side, --across would compare them",
        all_of_text(differences));
  return fmt::format(
      ". They differ in {}. To set them side by side, give --across {}{}", all_of_text(differences),
      join(names, ","),
      totals_differ ? "; to choose between them, measure both with one --total" : "");
}

Criteria allowing_for_drift(Criteria criteria, std::size_t baselines, bool simulated) {
  constexpr double kMostDrift = 0.2;  // 18% on a CPU and 13% on an H100 have been seen
  criteria.allows_for_drift = !criteria.gates && baselines < 3 && !simulated;
  if (criteria.allows_for_drift) criteria.threshold = kMostDrift;
  return criteria;
}

std::string choice_line(const Comparison& comparison, const Criteria& criteria,
                        const std::string& base, const std::string& now) {
  std::map<ChangeVerdict, std::vector<double>> gains;
  std::size_t cases = 0;
  for (const CaseChange& each : comparison.cases) {
    if (each.verdict == ChangeVerdict::failed)
      return fmt::format("No choice: {} gave wrong data.", now);
    const auto change = std::ranges::find(each.metrics, each.verdict, &MetricChange::verdict);
    if (change == each.metrics.end()) continue;
    gains[each.verdict].push_back(std::max(change->base / change->now, change->now / change->base));
    ++cases;
  }
  if (const auto other = std::ranges::find_if(comparison.across, is_amount_of_work);
      other != comparison.across.end())
    return fmt::format("No choice: the two do different amounts of work ({}).", other->what);
  if (cases == 0 || gains.contains(ChangeVerdict::unjudged))
    return "No choice: some cases could not be judged.";

  const std::string before = side_text(base, comparison, &Difference::base);
  const std::string after = side_text(now, comparison, &Difference::now);
  const auto lead = [&](ChangeVerdict verdict) { return lead_text(gains[verdict], cases); };
  const bool wins = gains.contains(ChangeVerdict::faster);
  const bool loses = gains.contains(ChangeVerdict::slower);
  if (wins && loses)
    return fmt::format("It depends on the case: {} is {}, and {} is {}.", after,
                       lead(ChangeVerdict::faster), before, lead(ChangeVerdict::slower));
  if (wins || loses)
    return fmt::format(
        "Choose {}: it is {}.{}", wins ? after : before,
        lead(wins ? ChangeVerdict::faster : ChangeVerdict::slower),
        differs_in_work(comparison) ? " That is other work, so only if either will do." : "");
  if (gains.contains(ChangeVerdict::inconclusive))
    return "No difference was shown, but noise could hide one. One run with both values would "
           "tell.";
  return fmt::format("No difference of {:g}% or more.{}", 100 * criteria.threshold,
                     criteria.allows_for_drift ? " Runs made apart can drift that far. To see "
                                                 "less, give three baselines or --fail-above."
                                               : "");
}

}  // namespace overlap
