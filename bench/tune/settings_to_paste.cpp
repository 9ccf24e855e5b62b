#include "bench/tune/settings_to_paste.hpp"

#include <fmt/format.h>

#include "bench/policies/frameworks.hpp"
#include "bench/policies/step.hpp"
#include "bench/session/fitness.hpp"
#include "bench/tune/candidates.hpp"
#include "harness/base/statistics.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

std::vector<std::string> what_a_split_model_lacks(const Parallelism& ranks,
                                                  const Manifest& manifest) {
  const auto has_experts = [](const Layer& layer) { return layer.split.role == Role::gather; };
  std::vector<std::string> parts = {"pipelines", "context parallelism"};
  if (ranks.tensor > 1) parts.emplace_back("--tp-comm-overlap");
  if (std::ranges::any_of(manifest.model, has_experts)) {
    parts.emplace_back("grouped GEMMs");
    if (ranks.capacity == 0) parts.emplace_back("uneven routing");
  }
  if (ranks.expert > 1) {
    if (ranks.data_peers(static_cast<int>(manifest.machine.size()), true).count > 1)
      parts.emplace_back("sending dense and expert buckets at once");
    parts.emplace_back("DeepEP");
  }
  return parts;
}

std::string left_out_of_the_replay(const Tuning& tuning, const Manifest& manifest,
                                   const Framework& framework) {
  const Finalist& pick = tuning.chosen();
  std::vector<std::string> parts = {"Python's overhead"};
  if (pick.summary->item.micro_batches == 1)
    parts.insert(parts.begin(), "gradient accumulation (see --accumulate)");
  if (has_forward_kernels(manifest.model)) parts.emplace_back("the model's element-wise kernels");
  if (!covers_forward(manifest)) parts.emplace_back("the forward pass");
  if (pick.summary->item.update == Update::none) parts.emplace_back("the optimizer's step");
  const Parallelism& ranks = pick.summary->item.parallelism;
  if (ranks.splits_model())
    std::ranges::copy(what_a_split_model_lacks(ranks, manifest), std::back_inserter(parts));
  else
    parts.emplace_back("other communicators");
  const bool has_all = has_activations(manifest.model);
  std::string room;
  if (manifest.device_bytes > 0) {
    room = fmt::format(
        "Each GPU has {} left{}.",
        format_memory(static_cast<double>(manifest.device_bytes) - pick.peak_bytes),
        has_all ? ", less what the allocator wastes" : ", in which your activations must fit");
  } else if (!has_all) {
    parts.emplace_back("the activations' memory");
  }
  return paragraph({fmt::format("Not modelled: {}.", all_of_text(parts)),
                    ranks.splits_model() ? "" : std::string(framework.condition), room});
}

}  // namespace

Paste settings_to_paste(const Tuning& tuning, const ReportedRun& run) {
  if (tuning.pick() == nullptr) return {};
  const Case& item = tuning.pick()->item;
  const RunFacts facts = facts_of(run.manifest);
  // What the baselines share with the pick was never compared, unless it is a swept variable.
  Factors chosen;
  Factors pinned;
  for (const Factor& factor : changed_settings(*tuning.pick())) {
    // The framework's own lines have the replicas.
    if (std::ranges::count(tuning.variables, factor) == 0 && !factor.is("replicas"))
      (factor.axis->is_shared() ? pinned : chosen).push_back(factor);
  }
  std::ranges::copy_if(tuning.variables, std::back_inserter(chosen), [&](const Factor& each) {
    return each.is_changed_in(item) || each.value_in(item) == kUnset;
  });
  if (!why_no_paste(item, chosen).empty()) return {};

  const SchemeSpec policy = policy_to_set(tuning, run.manifest.model);
  const Framework& framework = framework_of(policy.kind);
  Lines lines = lines_to_paste(policy, job_of(item, facts.ranks), run.manifest.model);
  if (tuning.advice == Advice::other_framework && !lines.empty()) {
    lines.insert(lines.begin(), fmt::format("# for {}, not for {}", name_of(policy.kind),
                                            name_of(tuning.framework)));
  }
  const auto add = [&](const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); };
  if (framework.set_communicators != nullptr) {
    std::erase_if(chosen,
                  [](const Factor& each) { return each.is("max-ctas") || each.is("priority"); });
    if (facts.backend == BackendKind::cuda) add(framework.set_communicators(item));
  }
  add(setting_lines(item, chosen, facts));
  // The tool itself may have set it, for Megatron's sake.
  if (item.parallelism.tensor > 1 && facts.shell.contains(kConnections) &&
      std::ranges::count(chosen, kConnections, &Factor::variable) == 0 &&
      std::ranges::count(pinned, kConnections, &Factor::variable) == 0)
    add({fmt::format("export {}={}", kConnections, shell_word(facts.shell.at(kConnections)))});
  if (lines.empty()) return {};
  if (shards_weights(policy.kind) || policy.kind == kDefaultPolicy) lines = by_language(lines);
  add(pinned_lines(pinned, item));
  return {lines, left_out_of_the_replay(tuning, run.manifest, framework),
          other_form_to_paste(policy, job_of(item, facts.ranks), run.manifest.model)};
}

}  // namespace overlap
