#include "harness/plan/plan.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "harness/cases/axes.hpp"

namespace overlap {

int launches_for(const std::vector<Case>& contest, const Plan& plan) {
  // Of four values that are alike, one then loses every launch to another in 1% of the runs.
  constexpr int kUsualLaunches = 6;
  if (!plan.restarts && environments_of(contest).size() < 2) return 1;
  const Method& method = plan.settings.method;
  const int launches = method.launches > 0 ? method.launches : kUsualLaunches;
  return method.rounds > 0 ? std::min(launches, method.rounds) : launches;
}

Method share_of_launch(Method method, int number, int launches) {
  constexpr int kRoundsForAMedian = 3;
  method.launch_number = number;
  method.seed += static_cast<std::uint32_t>(number);
  const bool gives_verdict = method.rounds == 0 || method.rounds >= kLeastRounds;
  method.rounds = method.rounds / launches + (number % launches < method.rounds % launches ? 1 : 0);
  method.least_rounds = std::max(kRoundsForAMedian, (kLeastRounds + launches - 1) / launches);
  if (number == 0 && gives_verdict) {
    method.sustain_after =
        method.rounds > 0 ? std::min(method.rounds, method.least_rounds) : method.least_rounds;
  }
  method.budget_s /= launches;
  return method;
}

std::string launch_label(const Plan& plan, int launches) {
  if (launches == 1) return "";
  return fmt::format("start {}/{}{}, ", plan.launch_number + 1,
                     (plan.launch_number / launches + 1) * launches,
                     plan.env.empty() ? "" : " of " + format_variables(plan.env));
}

}  // namespace overlap
