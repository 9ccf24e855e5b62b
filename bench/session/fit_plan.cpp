#include "bench/session/fit_plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <utility>

#include "harness/measure/calibration.hpp"
#include "harness/measure/observe.hpp"
#include "harness/model/axes.hpp"

namespace overlap::inline session {
namespace {

constexpr Bytes kStep = 4;

/// The most by which every size can be divided, and stay a whole number of kibibytes.
Bytes largest_divisor(const std::vector<Case>& sending) {
  Bytes divisor = 1;
  while (std::ranges::all_of(sending, [&](const Case& item) {
    return item.size % (divisor * kStep * kKiB) == 0 && item.total % (divisor * kStep * kKiB) == 0;
  })) {
    divisor *= kStep;
  }
  return divisor;
}

/// From small to large, so that the pilot itself is short on any link.
Bytes divisor_for_link(const Bench& bench, const std::vector<Case>& sending, double limit_us) {
  const Case& largest = *std::ranges::max_element(sending, {}, &Case::total);
  Bytes divisor = largest_divisor(sending);
  try {
    while (divisor > 1 &&
           time_one_collective(bench, largest, largest.total / (divisor / kStep)) <= limit_us)
      divisor /= kStep;
  } catch (const Unsupported&) {
    return 1;  // the case itself will give the reason
  }
  return divisor;
}

std::string fit_sizes(const Bench& bench, const std::vector<Case>& saved, Plan& plan) {
  std::vector<Case> sending;
  std::ranges::copy_if(plan.cases, std::back_inserter(sending), &Case::has_collective);
  if (plan.settings.fit_link_us == 0 || sending.empty()) return "";
  const auto earlier = std::ranges::find_if(saved, &Case::has_collective);
  const Bytes divisor = earlier == saved.end()
                            ? divisor_for_link(bench, sending, plan.settings.fit_link_us)
                            : sending.front().total / std::max<Bytes>(1, earlier->total);
  if (divisor <= 1) return "";
  for (Case& item : plan.cases) {
    if (!item.has_collective()) continue;
    item.size /= divisor;
    item.total /= divisor;
  }
  return fmt::format(
      "The link is slow, so the sizes and totals are 1/{} of those asked for: a larger "
      "total would take over {}. --fit-link off keeps them.",
      divisor, format_short_time(plan.settings.fit_link_us));
}

/// Such a limit is the default under another name, and would be advised whenever noise favoured it.
std::string drop_idle_cta_limits(const Bench& bench, const Machine& machine, Plan& plan) {
  const int channels = agreed_channels(bench);
  const bool overridden = !machine.front().setting("NCCL_MAX_CTAS").empty();
  std::set<int> dropped;
  std::set<std::string> names;
  std::vector<Case> kept;
  for (Case item : plan.cases) {
    if (item.max_ctas > 0 && (overridden || (channels > 0 && item.max_ctas >= channels)))
      dropped.insert(std::exchange(item.max_ctas, 0));
    if (names.insert(case_name(item)).second) kept.push_back(item);
  }
  plan.cases = std::move(kept);
  if (dropped.empty()) return "";
  return fmt::format(
      "max-ctas {} would limit nothing, and is left out: {}.", fmt::join(dropped, ", "),
      overridden ? "NCCL_MAX_CTAS overrides it"
                 : "NCCL has " + counted(static_cast<std::size_t>(channels), "channel") + " here");
}

}  // namespace

std::string fit_plan(const Bench& bench, const Machine& machine, const std::vector<Case>& saved,
                     Plan& plan) {
  if (saved == plan.cases) return "";
  return plan.command == Command::tune ? drop_idle_cta_limits(bench, machine, plan)
                                       : fit_sizes(bench, saved, plan);
}

}  // namespace overlap::inline session
