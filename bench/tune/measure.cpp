#include "bench/tune/measure.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <set>
#include <utility>
#include "bench/tune/search.hpp"
#include "harness/measure/observe.hpp"
#include "harness/model/axes.hpp"
#include "harness/model/launches.hpp"

namespace overlap::inline tune {

namespace {

/// Why a limit on CTAs would change nothing in these processes, or empty.
std::string why_limit_is_idle(int max_ctas, int channels, const Machine& machine) {
  if (max_ctas == 0) return "";
  if (!machine.front().setting("NCCL_MAX_CTAS").empty()) return "NCCL_MAX_CTAS overrides it";
  return channels > 0 && max_ctas >= channels
             ? "NCCL has " + counted(static_cast<std::size_t>(channels), "channel") + " here"
             : "";
}

/// Each value of the env axis has a race in its first launch. The later ones add to its final.
Method method_of_launch(const Plan& plan, int launches) {
  if (launches == 1) return plan.settings.method;
  Method method = share_of_launch(plan.settings.method, plan.launch_number, launches);
  if (method.rounds == 0) method.rounds = method.least_rounds;
  const bool races = plan.launch_number == 0;
  method.budget_s = races ? plan.settings.method.budget_s /
                                static_cast<double>(environments_of(plan.cases).size())
                          : 0;
  method.exhaustive = method.exhaustive || !races;
  return method;
}

}  // namespace

void measure_settings(Session& session) {
  const Plan& plan = session.plan;
  const int channels = agreed_channels(session.context);
  std::vector<Case> due;
  std::vector<Measurement> idle;
  for (const Case& item : session.due_cases()) {
    const std::string reason = why_limit_is_idle(item.max_ctas, channels, session.machine());
    if (reason.empty())
      due.push_back(item);
    else
      idle.push_back({item, Status::skipped, "its max-ctas would limit nothing: " + reason});
  }
  if (due.empty() && idle.empty()) return;
  const int launches = launches_for(plan.cases, plan.settings.method);
  ProgressLine progress(0, due.size(), plan.live_progress);
  Search search;
  try {
    if (!due.empty())
      search = search_settings(session.context, plan, due, method_of_launch(plan, launches),
                               [&](const std::string& doing) {
                                 if (session.leads())
                                   progress.show_activity(launch_label(plan, launches) + doing);
                               });
  } catch (const Unsupported& unsupported) {
    for (const Case& item : due)
      search.candidates.push_back({item, Status::skipped, unsupported.what()});
  }
  session.amend_manifest([&](Manifest& manifest) {
    if (manifest.layer_us.empty()) manifest.layer_us = search.layer_us;
    if (manifest.findings.empty()) manifest.findings = search.notes;
  });
  search.candidates.insert(search.candidates.end(), idle.begin(), idle.end());
  session.save(std::move(search.candidates), launches);
}

std::string drop_idle_cta_limits(const RankContext& context, const Machine& machine,
                                 const std::vector<Case>& /*saved*/, Plan& plan) {
  // Each value of the env axis may have other channels, and all share one list of cases.
  if (environments_of(plan.cases).size() > 1) return "";
  const int channels = agreed_channels(context);
  std::set<int> dropped;
  std::set<std::string> names;
  std::vector<Case> kept;
  for (Case item : plan.cases) {
    if (!why_limit_is_idle(item.max_ctas, channels, machine).empty())
      dropped.insert(std::exchange(item.max_ctas, 0));
    if (names.insert(case_name(item)).second) kept.push_back(item);
  }
  plan.cases = std::move(kept);
  if (dropped.empty()) return "";
  return fmt::format("max-ctas {} would limit nothing, and is left out: {}.",
                     fmt::join(dropped, ", "),
                     why_limit_is_idle(*dropped.begin(), channels, machine));
}

}  // namespace overlap::inline tune
