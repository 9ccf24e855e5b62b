#include "bench/compare/summary.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "harness/base/algorithms.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

using Cases = std::vector<const CaseChange*>;

/// 0.1 for a figure that is 10% worse. Only a speed-up is better when it is higher.
double loss_of(const MetricChange& change) {
  const double ratio = change.now / change.base;
  return (change.metric == &Figures::speedup ? 1 / ratio : ratio) - 1;
}

/// The figure that changed most, of those that gave the case its verdict. Null if none did.
const MetricChange* telling_figure(const CaseChange& each) {
  const MetricChange* found = nullptr;
  for (const MetricChange& change : each.metrics) {
    if (change.verdict != each.verdict) continue;
    if (found == nullptr || std::abs(loss_of(change)) > std::abs(loss_of(*found))) found = &change;
  }
  return found;
}

double size_of_change(const CaseChange* each) {
  const MetricChange* const change = telling_figure(*each);
  return change == nullptr ? 0 : std::fmax(0, std::abs(loss_of(*change)));
}

std::string figure_words(Figure metric) {
  if (metric == kOverlapTime) return "overlapped time";
  if (metric == kCommTime) return "collectives alone";
  if (metric == kComputeTime) return "compute alone";
  if (metric == &Figures::compute_slowdown) return "compute slowdown";
  if (metric == &Figures::comm_slowdown) return "comm slowdown";
  return metric == &Figures::speedup ? "speed-up" : "time, no overlap";
}

std::string verdict_words(ChangeVerdict verdict) {
  if (verdict == ChangeVerdict::inconclusive) return "undecided";
  if (verdict == ChangeVerdict::unjudged) return "cannot judge";
  return verdict == ChangeVerdict::failed ? "wrong data" : name_of(verdict);
}

/// The parts between slashes that all these names have, except the first, which names the work.
std::vector<std::string> shared_parts(const Cases& cases) {
  std::vector<std::string> shared = split(cases.front()->name, '/');
  for (const CaseChange* each : cases) {
    const std::vector<std::string> own = split(each->name, '/');
    std::erase_if(shared, [&](const auto& part) {
      return part == own.front() || std::ranges::count(own, part) != 1;
    });
  }
  return shared;
}

Row row_for(const CaseChange& each, const std::vector<std::string>& shared) {
  std::vector<std::string> own = split(each.name, '/');
  std::erase_if(own, [&](const auto& part) { return std::ranges::count(shared, part) > 0; });
  const MetricChange* const change = telling_figure(each);
  const double share = change == nullptr ? kNone : change->now / change->base - 1;
  Row row;
  row.add("case", join(own, "/"));
  row.add("what changed most", change == nullptr ? "" : figure_words(change->metric));
  row.add("by", Cell::number(share, 4).shown_as(signed_percent(share)));
  row.add("verdict", verdict_words(each.verdict));
  return row;
}

Cases cases_with(ChangeVerdict verdict, const Comparison& comparison) {
  Cases cases;
  for (const CaseChange& each : comparison.cases) {
    if (each.verdict == verdict) cases.push_back(&each);
  }
  return cases;
}

/// The largest regression that noise leaves open in these cases.
double most_at_stake(const Cases& cases) {
  double most = kNone;
  for (const CaseChange* each : cases) {
    for (const MetricChange& change : each->metrics) most = std::fmax(most, change.at_most);
  }
  return most;
}

/// A ratio's change in percent would be taken for that of a time.
std::string worst_change(const Cases& slower) {
  const CaseChange* const worst = std::ranges::max(slower, {}, size_of_change);
  const MetricChange* const change = telling_figure(*worst);
  if (change != nullptr && !is_time(change->metric)) {
    return fmt::format(": {}the {} went from {:.2f}x to {:.2f}x.",
                       slower.size() > 1 ? "at worst, " : "", figure_words(change->metric),
                       change->base, change->now);
  }
  return fmt::format(", {}by {:.0f}%.", slower.size() > 1 ? "the worst " : "",
                     100 * size_of_change(worst));
}

/// Empty for a verdict that needs no sentence. The last line's own words are in quotes.
std::string finding(ChangeVerdict verdict, const Comparison& comparison, const Criteria& criteria) {
  const Cases cases = cases_with(verdict, comparison);
  if (cases.empty()) return "";
  const std::string count =
      fmt::format("{} of {}", cases.size(), counted(comparison.cases.size(), "case"));
  const std::string& reason = cases.front()->reason;
  switch (verdict) {
    case ChangeVerdict::failed: return fmt::format("{} gave wrong data: {}.", count, reason);
    case ChangeVerdict::missing:
      return fmt::format("The new run lacks {}, which a baseline has: {}.", count, reason);
    case ChangeVerdict::slower: return count + " got slower" + worst_change(cases);
    case ChangeVerdict::unjudged:
      return fmt::format(
          R"({} could not be judged ("unjudged"), so a large regression is possible.)", count);
    case ChangeVerdict::inconclusive: {
      const double most = most_at_stake(cases);
      return fmt::format(R"({} could not be decided at {:g}% ("inconclusive"){}.)", count,
                         100 * criteria.threshold,
                         most > 0
                             ? fmt::format(", but a slowdown of more than {:.0f}% is ruled out",
                                           std::ceil(100 * most))
                             : "");
    }
    default: return "";
  }
}

/// Empty unless one side changed most in every one of these cases.
std::string which_side_slowed(const Cases& slower) {
  const auto all_in = [&](Figure metric) {
    return !slower.empty() && std::ranges::all_of(slower, [&](const CaseChange* each) {
      const MetricChange* const change = telling_figure(*each);
      return change != nullptr && change->metric == metric;
    });
  };
  if (all_in(kCommTime)) return "Communication slowed most, even with no compute beside it.";
  return all_in(kComputeTime) ? "Compute slowed most, even with no communication beside it." : "";
}

std::string clipped(const std::string& value) {
  constexpr std::size_t kMostLetters = 40;
  if (value.size() <= kMostLetters) return value;
  const std::size_t end = value.find_last_of(" ,:/", kMostLetters);
  return end == std::string::npos ? value : value.substr(0, end) + "...";
}

}  // namespace

std::string signed_percent(double share) {
  return applies(share) ? fmt::format("{:+.1f}%", 100 * share) : "";
}

void add_worst_cases(Report& report, const Comparison& comparison, const Criteria& criteria) {
  constexpr std::size_t kMostRows = 6;
  Cases cases;
  for (const CaseChange& each : comparison.cases) cases.push_back(&each);
  sort_by(cases, [](const CaseChange* each) {
    return std::pair(-static_cast<int>(each->verdict), -size_of_change(each));
  });
  const auto is_fine = [](const CaseChange* each) {
    return each->verdict < ChangeVerdict::inconclusive;
  };
  // The cases that are not shown count too, so that a row keeps what sets it apart from them.
  const std::vector<std::string> shared =
      cases.size() > 1 ? shared_parts(cases) : std::vector<std::string>{};
  if (criteria.gates && !is_fine(cases.front())) std::erase_if(cases, is_fine);
  const std::size_t all = cases.size();
  cases.resize(std::min(all, kMostRows));
  Table table;
  for (const CaseChange* each : cases) table.add(row_for(*each, shared));
  report.table(table.without_empty_columns(),
               all > kMostRows ? fmt::format("Not shown: {} more.", all - kMostRows) : "");
}

void add_gate_answer(Report& report, const Comparison& comparison, const Criteria& criteria) {
  using enum ChangeVerdict;
  std::vector<std::string> findings;
  for (const ChangeVerdict verdict : {failed, missing, slower, unjudged, inconclusive})
    findings.push_back(finding(verdict, comparison, criteria));
  std::erase(findings, "");
  const int exit_code = exit_code_of(comparison, criteria);
  if (exit_code == kExitDone) {
    report.verdict(findings.empty() ? "Nothing got slower." : "Nothing was shown to be slower.",
                   findings.empty() ? Tone::fine : Tone::unsure);
  } else {
    report.verdict(findings.front(), exit_code == kExitRegression ? Tone::failed : Tone::unsure);
    findings.erase(findings.begin());
  }
  report.items(findings);
  if (const std::string side = which_side_slowed(cases_with(slower, comparison)); !side.empty())
    report.item(side);
  report.item(environment_sentence(comparison.environment));
  if (!cases_with(failed, comparison).empty()) {
    report.item(
        "Do not train on this box until it gives right results. Start with overlap-bench doctor.");
  } else if (!cases_with(slower, comparison).empty()) {
    report.item(
        fmt::format("{} If the slowdown is expected, make this run the new baseline.",
                    comparison.environment.empty()
                        ? "Look for other load or a hardware fault with overlap-bench doctor."
                        : "To find the cause, undo one change at a time and measure again."));
  } else if (!cases_with(missing, comparison).empty()) {
    report.item("Run the same config as the baseline did, or record a new baseline.");
  }
}

std::string environment_sentence(const std::vector<Difference>& changes) {
  constexpr std::size_t kMostNamed = 3;
  if (changes.empty()) return "The environment is the same, as far as it is recorded.";
  std::vector<std::string> parts;
  for (const Difference& each : changes) {
    if (parts.size() < kMostNamed)
      parts.push_back(
          fmt::format("{} from {} to {}", each.what, clipped(each.base), clipped(each.now)));
  }
  if (changes.size() > kMostNamed)
    parts.push_back(fmt::format("and {} more", changes.size() - kMostNamed));
  return fmt::format("The environment changed: {}.", join(parts, "; "));
}

}  // namespace overlap
