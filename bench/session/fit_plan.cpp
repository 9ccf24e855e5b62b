#include "bench/session/fit_plan.hpp"

#include <fmt/format.h>

#include "harness/cases/axes.hpp"
#include "harness/measure/calibration.hpp"
#include "harness/measure/observe.hpp"

namespace overlap {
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
Bytes divisor_for_link(const RankContext& context, const std::vector<Case>& sending,
                       double limit_us) {
  const Case& largest = *std::ranges::max_element(sending, {}, &Case::total);
  Bytes divisor = largest_divisor(sending);
  try {
    while (divisor > 1 &&
           time_one_collective(context, largest, largest.total / (divisor / kStep)) <= limit_us)
      divisor /= kStep;
  } catch (const Unsupported&) {
    return 1;  // the case itself will give the reason
  }
  return divisor;
}

}  // namespace

std::string fit_sizes(const RankContext& context, const Machine& /*machine*/,
                      const std::vector<Case>& saved, Plan& plan) {
  std::vector<Case> sending;
  std::ranges::copy_if(plan.cases, std::back_inserter(sending), &Case::has_collective);
  if (plan.settings.fit_link_us == 0 || sending.empty()) return "";
  const auto earlier = std::ranges::find_if(saved, &Case::has_collective);
  const Bytes divisor = earlier == saved.end()
                            ? divisor_for_link(context, sending, plan.settings.fit_link_us)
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

}  // namespace overlap
