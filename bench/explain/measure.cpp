#include "bench/session/procedures.hpp"

#include <fmt/format.h>

#include "bench/explain/layers.hpp"
#include "bench/explain/remedies.hpp"
#include "bench/explain/synthetic_loads.hpp"
#include "harness/cases/axes.hpp"
#include "harness/measure/observe.hpp"
#include "harness/plan/plan.hpp"
#include "harness/plan/wire.hpp"

namespace overlap {
namespace {

constexpr int kSurveyRounds = 5;

/// 0 for a launch-bound case, whose slowdown is the host's.
double slowdown_of(const Summary& summary) {
  return std::fmax(0, summary[&Figures::stream_slowdown].median);
}

/// A model's step pays for the time that a layer loses, however small a share of the layer it is.
double lost_by_a_call_us(const Summary& summary) {
  if (slowdown_of(summary) == 0) return 0;
  // The stream's slowdown also counts calls that met no collective, but it alone has the stalls.
  const double slowdown =
      std::fmax(summary[&Figures::compute_slowdown].median, slowdown_of(summary));
  return std::fmax(0, (slowdown - 1) * summary[&Figures::compute_us].median / summary.calls);
}

/// A few rounds of each case give its footprint, and show which suffers most.
Measurement survey(Session& session) {
  const Plan& plan = session.plan;
  Method method = plan.settings.method;
  method.rounds = plan.cases.size() > 1 ? kSurveyRounds - 2 : kSurveyRounds;
  ProgressLine progress(0, plan.cases.size(), plan.live_progress);
  std::vector<Measurement> all;
  for (const std::vector<Case>& series : group_by_series(plan.cases)) {
    std::ranges::move(
        session.measure("a first look at " + series_name(series.front()), series, method, progress),
        std::back_inserter(all));
  }
  const RunFacts facts = session.facts();
  return std::ranges::max(all, {}, [&](const Measurement& each) {
    const Summary summary = summarise(each, facts);
    // Wrong data comes before any slowdown.
    return std::tuple(
        each.status == Status::failed, each.status == Status::ok,
        plan.model.empty() || !each.item.names_kernel() ? 0 : lost_by_a_call_us(summary),
        slowdown_of(summary));
  });
}

std::string footprint_note(const Footprint& footprint, const Summary& real, const RunFacts& facts) {
  const std::string moves =
      real.has(Flag::loopback)
          ? fmt::format("reads and writes {:.3g} GB/s of memory", footprint.memory_gb_per_s)
          : fmt::format("sends {:.3g} GB/s", footprint.link_gb_per_s);
  if (facts.backend == BackendKind::host) {
    return fmt::format("Each message uses {} of CPU time, in which it {}.",
                       format_time(footprint.burst_us), moves);
  }
  const std::string holds =
      real.item.path == Path::staged ? "takes"
      : real.observed.holds_no_sm()
          ? "holds no SM, keeps the copy engines busy for"
          : fmt::format("holds {} SMs ({}) for", footprint.ctas, footprint.ctas_source);
  return fmt::format(
      "Each message {} {} and {}{}; its threads keep "
      "{:.2f} cores busy.",
      holds, format_time(footprint.burst_us), moves,
      real.observed.transport.empty() ? "" : " over " + real.observed.transport, footprint.cores);
}

void measure_loads(Session& session) {
  const Plan& plan = session.plan;
  const RankContext& context = session.context;
  const Measurement first = survey(session);
  if (first.status != Status::ok) return session.save({first});

  const RunFacts facts = session.facts();
  const Summary real = summarise(first, facts);
  const Summary pattern = real.item.size > 0 ? real : in_mean_messages(real, plan.model, facts);
  const Footprint footprint = footprint_of(pattern, facts, agreed_channels(context));
  std::vector<Measurement> synthetic = synthetic_cases_for(
      pattern, footprint, facts, context.group.any(context.backend.traits().nvlink));
  std::vector<Case> cases = {real.item};
  for (const Measurement& each : synthetic) {
    if (each.status == Status::ok) cases.push_back(each.item);
  }
  Method method = share_of_launch(plan.settings.method, 0, 1);
  method.observe = false;
  ProgressLine progress(0, cases.size(), plan.live_progress);
  std::vector<Measurement> results =
      session.measure("each cause of " + case_name(real.item), cases, method, progress);
  results.front().observed = real.observed;
  std::ranges::copy_if(synthetic, std::back_inserter(results),
                       [](const Measurement& each) { return each.status != Status::ok; });

  session.amend_manifest([&](Manifest& manifest) {
    manifest.added_cases.clear();
    for (const Measurement& each : synthetic) manifest.added_cases.push_back(each.item);
    if (real.item.names_kernel()) manifest.findings.clear();  // a step's are about its layers
    add_new_notes({footprint_note(footprint, real, facts)}, manifest.findings);
    if (!plan.model.empty() && real.item.names_kernel())
      manifest.findings.insert(
          manifest.findings.begin(),
          worst_layer_note(plan.model, real.item.compute, lost_by_a_call_us(real)));
  });
  session.save(std::move(results));
}

/// The leader has the saved figures, also after a resume, and so chooses for all.
void measure_remedies(const Session& session) {
  Plan chosen;
  if (session.leads()) chosen.cases = remedies_to_measure(session.saved());
  const std::vector<Case> cases =
      plan_from_wire(session.context.group.broadcast(to_wire(chosen))).cases;
  if (cases.empty()) return;
  if (std::optional<Session> inner = session.inner_run(kRemediesFolder, cases)) {
    measure_sweep(*inner);
    inner->finish();
  }
}

}  // namespace

void measure_causes(Session& session) {
  if (!session.has_results()) measure_loads(session);
  measure_remedies(session);
}

}  // namespace overlap
