#include "bench/session/procedures.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <set>
#include <utility>
#include "bench/tune/candidates.hpp"
#include "bench/tune/tuning.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/cases/axes.hpp"
#include "harness/measure/agreement.hpp"
#include "harness/measure/observe.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

namespace {

/// Why a limit on CTAs would change nothing in these processes, or empty.
std::string why_limit_is_idle(const Case& item, int channels, const Machine& machine) {
  const int max_ctas = item.max_ctas;
  if (!item.limits_ctas()) return "";
  if (!machine.front().setting("NCCL_MAX_CTAS").empty()) return "NCCL_MAX_CTAS overrides it";
  // A communicator inside a host can have more channels.
  if (item.scheme.replicas > 1 || item.parallelism.splits_model()) return "";
  return channels > 0 && max_ctas >= channels
             ? "NCCL has " + counted(static_cast<std::size_t>(channels), "channel") +
                   " across all ranks"
             : "";
}

/// On the fullest GPU. 0 on the host, where a job for GPUs may only be rehearsed.
Bytes free_device_bytes(const RankContext& context) {
  const BackendTraits traits = context.backend.traits();
  if (traits.sms == 0) return 0;
  return static_cast<Bytes>(
      least_over_ranks(context.group, static_cast<double>(traits.memory_bytes)));
}

/// Why the job could not run with this candidate's settings, or empty.
std::string why_too_large(const Case& item, const Plan& plan, Bytes device_bytes) {
  // The estimate has no fragmentation and no workspaces, so a setting that just fits would not.
  constexpr double kUsableShare = 0.9;
  const SchemeKind framework = own_framework(plan.cases);
  const auto peak = [&](const Case& each) {
    return peak_of(each, plan.model, job_of(each, plan.settings.ranks, framework),
                   plan.settings.method);
  };
  Case usual = baseline_of(item, framework);
  usual.scheme.replicas = own_replicas(plan.cases);
  const auto room = static_cast<double>(device_bytes);
  // What needs no more than the job does now is no new risk.
  const double limit = std::clamp(peak(usual), kUsableShare * room, room);
  if (room == 0 || peak(item) <= limit) return "";
  return fmt::format(
      "with {}the optimizer's state (see --optimizer-bytes), the job would need {} the {} {}",
      has_activations(plan.model) ? "activations and " : "",
      peak(item) > room ? "more than" : "over 90% of", format_memory(room), kLacksMemory);
}

/// Each value of the env axis has a race in its first launch. The later ones add to its final.
Method method_of_launch(const Plan& plan, int launches) {
  Method method = share_of_launch(plan.settings.method, plan.launch_number, launches);
  if (launches == 1) return method;
  if (method.rounds == 0) method.rounds = method.least_rounds;
  const bool races = plan.launch_number == 0;
  method.budget_s = races ? plan.settings.method.budget_s /
                                static_cast<double>(environments_of(plan.cases).size())
                          : 0;
  method.exhaustive = method.exhaustive || !races;
  return method;
}

/// A limit that NCCL would not reach is the default under another name, and would be advised
/// whenever noise favoured it.
std::string drop_idle_cta_limits(const RankContext& context, const Machine& machine, Plan& plan) {
  // Each value of the env axis may have other channels, and all share one list of cases.
  if (environments_of(plan.cases).size() > 1 || plan.cases.front().parallelism.splits_model())
    return "";
  const int channels = agreed_channels(context);
  std::set<int> dropped;
  std::set<std::string> names;
  std::vector<Case> kept;
  for (Case item : plan.cases) {
    if (!why_limit_is_idle(item, channels, machine).empty())
      dropped.insert(std::exchange(item.max_ctas, 0));
    if (names.insert(case_name(item)).second) kept.push_back(item);
  }
  plan.cases = std::move(kept);
  if (dropped.empty()) return "";
  const bool is_kept_somewhere =
      std::ranges::count(plan.cases, *dropped.begin(), &Case::max_ctas) > 0;
  return fmt::format("max-ctas {} would limit nothing, and is left out{}: {}.",
                     fmt::join(dropped, ", "), is_kept_somewhere ? " without replicas" : "",
                     why_limit_is_idle({.max_ctas = *dropped.begin()}, channels, machine));
}

/// Only the ranks know their hosts.
std::string add_replicas(const Machine& machine, Plan& plan) {
  const auto hosts = group_by(machine, [](const RankInfo& rank) { return rank.host; });
  const auto shards = [](const Case& item) { return shards_weights(item.scheme.kind); };
  if (hosts.size() == 1 || !plan.open_axes.contains("replicas") ||
      std::ranges::none_of(plan.cases, shards))
    return "";
  const auto is_a_block = [&](const Machine& host) {
    return host.size() == hosts.front().size() &&
           host.back().rank - host.front().rank + 1 == std::ssize(host);
  };
  if (!std::ranges::all_of(hosts, is_a_block))
    return "HSDP is not searched, since the hosts do not each have as many consecutive ranks.";
  const std::vector<Case> added = replicated_candidates(plan, static_cast<int>(hosts.size()));
  if (added.empty())
    return plan.settings.max_memory > 0 ? "No setting of HSDP fits in --max-memory." : "";
  plan.cases.insert(plan.cases.end(), added.begin(), added.end());
  return fmt::format("On {} hosts, HSDP is searched too; --replicas 1 leaves it out.",
                     hosts.size());
}

}  // namespace

void measure_settings(Session& session) {
  const Plan& plan = session.plan;
  const int channels = agreed_channels(session.context);
  const Bytes device_bytes = free_device_bytes(session.context);
  std::vector<Case> due;
  std::vector<Measurement> left_out;
  for (const Case& item : session.due_cases()) {
    const std::string idle = why_limit_is_idle(item, channels, session.machine());
    const std::string reason = idle.empty() ? why_too_large(item, plan, device_bytes)
                                            : "its max-ctas would limit nothing: " + idle;
    if (reason.empty())
      due.push_back(item);
    else
      left_out.push_back({item, Status::skipped, reason});
  }
  if (due.empty() && left_out.empty()) return;
  const int launches = launches_for(plan.cases, plan);
  ProgressLine progress(0, due.size(), plan.live_progress);
  const RaceListener listener{.on_activity = [&](const std::string& doing) {
    if (session.leads()) progress.show_activity(launch_label(plan, launches) + doing);
  }};
  std::vector<Measurement> results;
  if (!due.empty())
    results = session.measure_steps(due, method_of_launch(plan, launches), listener, true);
  session.amend_manifest([&](Manifest& manifest) {
    if (manifest.device_bytes == 0 || device_bytes < manifest.device_bytes)
      manifest.device_bytes = device_bytes;
  });
  results.insert(results.end(), left_out.begin(), left_out.end());
  session.save(std::move(results), launches);
}

std::string fit_candidates(const RankContext& context, const Machine& machine,
                           const std::vector<Case>& /*saved*/, Plan& plan) {
  const std::string added = add_replicas(machine, plan);
  return trim(added + " " + drop_idle_cta_limits(context, machine, plan));
}

}  // namespace overlap
