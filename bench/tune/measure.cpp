#include "bench/tune/measure.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <set>
#include <utility>
#include "bench/tune/search.hpp"
#include "harness/measure/observe.hpp"
#include "harness/model/axes.hpp"

namespace overlap::inline tune {

void measure_settings(Session& session) {
  if (session.has_results()) return;
  const Plan& plan = session.plan;
  ProgressLine progress(0, plan.cases.size(), plan.live_progress);
  Search search;
  try {
    search = search_settings(session.context, plan.model, plan.cases, plan.settings.method,
                             [&](const std::string& doing) {
                               if (session.leads()) progress.show_activity(doing);
                             });
  } catch (const Unsupported& unsupported) {
    for (const Case& item : plan.cases)
      search.candidates.push_back({item, Status::skipped, unsupported.what()});
  }
  session.amend_manifest([&](Manifest& manifest) {
    manifest.layer_us = search.layer_us;
    manifest.findings = search.notes;
  });
  session.save(std::move(search.candidates));
}

std::string drop_idle_cta_limits(const RankContext& context, const Machine& machine,
                                 const std::vector<Case>& /*saved*/, Plan& plan) {
  const int channels = agreed_channels(context);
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

}  // namespace overlap::inline tune
