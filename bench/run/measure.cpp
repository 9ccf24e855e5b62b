#include "bench/run/measure.hpp"

#include "harness/model/axes.hpp"

namespace overlap::inline run {

void measure_sweep(Session& session) {
  const Plan& plan = session.plan;
  const std::vector<Case> cases = session.unfinished_cases();
  ProgressLine progress(plan.cases.size() - cases.size(), plan.cases.size(), plan.live_progress);
  for (const std::vector<Case>& series : group_by_series(cases)) {
    if (series.front().env != plan.env) continue;  // other processes measure those
    session.save(
        session.measure(series_name(series.front()), series, plan.settings.method, progress));
  }
}

}  // namespace overlap::inline run
