#include "bench/tune/measure.hpp"

#include "bench/tune/search.hpp"

namespace overlap::inline tune {

void measure_settings(Session& session) {
  if (session.has_results()) return;
  const Plan& plan = session.plan;
  ProgressLine progress(0, plan.cases.size(), plan.live_progress);
  Search search;
  try {
    search = search_settings(session.bench, plan.model, plan.cases, plan.settings.method,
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

}  // namespace overlap::inline tune
