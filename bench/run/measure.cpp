#include "bench/session/procedures.hpp"

#include <algorithm>
#include "harness/cases/axes.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {
namespace {

/// A kernel's settings and registered buffers each have memory of their own, so a series that found
/// no room beside its rivals may fit alone. It is then ranked alone too, unless several launches
/// show the drift that shared rounds would have cancelled.
void retry_alone(Session& session, std::vector<Measurement>& results, Method method, int launches) {
  if (launches == 1) method.launch_number = kNone;
  std::vector<Case> skipped;
  for (const Measurement& each : results) {
    const bool has_own_memory =
        each.item.kernel != results.front().item.kernel || each.item.buffers != Buffers::plain;
    if (each.status == Status::skipped && has_own_memory) skipped.push_back(each.item);
  }
  for (const std::vector<Case>& series : group_by_series(skipped)) {
    ProgressLine progress(0, series.size(), session.plan.live_progress);
    for (Measurement again :
         session.measure(series_name(series.front()), series, method, progress)) {
      if (again.status == Status::ok)
        again.notes.emplace_back(
            "it had no room beside the other settings, and ran apart from them");
      *std::ranges::find(results, again.item, &Measurement::item) = again;
    }
  }
}

}  // namespace

void measure_sweep(Session& session) {
  const Plan& plan = session.plan;
  std::map<std::string, int> launches_by_contest;
  for (const std::vector<Case>& contest : group_by_contest(plan.cases))
    launches_by_contest[contest_name(contest.front())] = launches_for(contest, plan);

  const std::vector<Case> due = session.due_cases();
  const auto own = static_cast<std::size_t>(std::ranges::count(plan.cases, plan.env, &Case::env));
  ProgressLine progress(own - due.size(), own, plan.live_progress);
  for (const std::vector<Case>& cases : group_by_contest(due)) {
    const std::string name = contest_name(cases.front());
    const int launches = launches_by_contest.at(name);
    const Method method = share_of_launch(plan.settings.method, plan.launch_number, launches);
    std::vector<Measurement> results =
        session.measure(launch_label(plan, launches) + name, cases, method, progress);
    retry_alone(session, results, method, launches);
    session.save(std::move(results), launches);
  }
}

}  // namespace overlap
