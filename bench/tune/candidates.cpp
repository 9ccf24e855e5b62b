#include "bench/tune/candidates.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "bench/policies/frameworks.hpp"
#include "bench/policies/sharding.hpp"
#include "bench/policies/step.hpp"
#include "bench/session/step_model.hpp"
#include "bench/tune/tuning.hpp"
#include "harness/contest/factors.hpp"

namespace overlap {
namespace {

struct TrainedBytes {
  double weights = 0, optimizer = 0;
};

TrainedBytes of_whole_model(const Model& model, const Job& job, const Method& method) {
  // Adam has two moments in fp32, and for 16-bit weights a master copy too.
  constexpr int kMoments = 8;
  constexpr int kMasterCopy = 4;
  TrainedBytes bytes;
  for (const Layer& layer : model) {
    const DataType stored = layer.stored_dtype.value_or(job.dtype);
    const double elements = static_cast<double>(layer.grad_bytes) /
                            static_cast<double>(element_bytes(layer.dtype.value_or(job.dtype)));
    bytes.weights += elements * static_cast<double>(element_bytes(stored));
    bytes.optimizer += elements * method.optimizer_bytes.value_or(
                                      kMoments + (stored == DataType::fp32 ? 0 : kMasterCopy));
  }
  return bytes;
}

/// With the buffers that they are reduced in.
double gradients_held(const Case& item, const Model& model, const Job& job) {
  const Framework& rules =
      framework_of(item.scheme.kind == kSerial ? job.framework : item.scheme.kind);
  const auto all = static_cast<double>(gradient_bytes(model));
  const double bucket = std::min(all, static_cast<double>(as_applied(item.scheme, job).bucket));
  // ZeRO-2 keeps its own share, and fills one bucket while another is in flight.
  if (rules.gathers == Gathers::all_at_once) return all / job.ranks + std::min(all, 2 * bucket);
  return all + (rules.copies == Copies::each_gradient ? all
                : rules.copies == Copies::fused       ? bucket
                                                      : 0);
}

/// From about a 256th of the gradients up to all of them.
std::vector<std::string> sizes_to_search(const Model& model) {
  const Bytes largest = std::bit_ceil(std::max(gradient_bytes(model), 64 * kKiB));
  return size_series(std::clamp(largest / 256, 64 * kKiB, 4 * kMiB), largest, 2);
}

/// Powers of two that leave two units or more. Larger ones only take more memory.
std::vector<std::string> groups_to_search(const Model& model) {
  constexpr std::size_t kLargestGroup = 8;
  const std::size_t blocks = block_names(model).size();
  if (blocks == 0) {
    throw InputError(
        "fsdp2 needs to know the model's blocks: give it a unit column, as "
        "overlap-bench-export-model does");
  }
  std::vector<std::string> groups = {"1"};
  for (std::size_t group = 2; group <= std::min(kLargestGroup, blocks / 2); group *= 2)
    groups.push_back(std::to_string(group));
  return groups;
}

/// The values of what the sweep leaves open. A prefetch of 1 waits as the implicit one does.
Entries open_settings(const Entries& given, SchemeKind kind, const Model& model) {
  Entries open = {{"bucket", {sizes_to_search(model), "--bucket"}}};
  if (shards_weights(kind)) {
    open = {{"group", {groups_to_search(model), "--group"}},
            {"prefetch", {{"0,2"}, "--prefetch"}},
            {"reshard", {{"on,off"}, "--reshard"}}};
  }
  std::erase_if(open, [&](const auto& entry) { return given.contains(entry.first); });
  return open;
}

/// Of sizes that form the same buckets, the search needs only the smallest.
void keep_distinct_sizes(std::vector<Case>& cases, const Model& model, int ranks) {
  std::map<std::string, std::vector<Bucket>> latest;
  std::erase_if(cases, [&](const Case& item) {
    if (depends_on_pace(item.scheme.kind)) return false;
    std::vector<Bucket> buckets = form_buckets(model, item.scheme, {ranks, item.dtype}, {});
    return std::exchange(latest[series_name(item)], buckets) == buckets;
  });
}

std::vector<Case> cases_of(const Sweep& sweep, const Model& model, BackendKind backend, int ranks) {
  Entries policies = {{"policy", {{name_of(kDefaultPolicy)}, "--policy"}}};
  if (sweep.axes.contains("policy")) policies["policy"] = sweep.axes.at("policy");
  std::vector<Case> all;
  for (const Case& named : product(policies)) {
    const SchemeKind kind = named.scheme.kind;
    Entries entries = open_settings(sweep.axes, kind, model);
    const bool searches_sizes = entries.contains("bucket");
    if (!entries.empty() && backend == BackendKind::cuda && !sweep.axes.contains("max-ctas"))
      entries.emplace("max-ctas", Entry{{"auto,4,8,16"}, "--max-ctas"});
    entries.emplace("policy", Entry{{name_of(kind)}, "--policy"});
    entries.insert(sweep.axes.begin(), sweep.axes.end());
    std::vector<Case> cases = product(entries);
    for (Case& item : cases) item = without_idle_settings(item);
    if (searches_sizes) keep_distinct_sizes(cases, model, ranks);
    all.insert(all.end(), cases.begin(), cases.end());
  }
  return all;
}

/// For the settings that the user listed. What tune searches by itself meets the baselines anyway.
std::vector<Case> with_default_settings(const std::vector<Case>& asked,
                                        const std::vector<Sweep>& sweeps) {
  Factors listed = varied_factors(asked, recorded_environment());
  std::erase_if(listed, [&](const Factor& each) {
    const auto names_it = [&](const Sweep& sweep) { return sweep.axes.contains(each.axis->name); };
    return !each.is_setting() || each.is("policy") || std::ranges::none_of(sweeps, names_it);
  });
  for (Factor& factor : listed) {
    if (!factor.is("env"))
      factor.default_value = factor.value_in(baseline_of(asked.front(), kSerial));
  }
  return joined_by_defaults(asked, listed);
}

void note_idle_settings(const std::vector<Sweep>& sweeps, const std::vector<Case>& asked,
                        std::vector<std::string>& notes) {
  for (const auto& [name, applies_to] : policy_settings()) {
    const auto is_given = [&, key = name](const Sweep& sweep) { return sweep.axes.contains(key); };
    if (std::ranges::any_of(sweeps, is_given) &&
        std::ranges::none_of(asked, applies_to, [](const Case& item) { return item.scheme.kind; }))
      notes.push_back(fmt::format("{} changes nothing: {} has no such setting.", name,
                                  name_of(asked.front().scheme.kind)));
  }
}

void keep_within_memory(Expansion& expansion, const std::vector<Case>& asked, const Model& model,
                        const Settings& settings) {
  std::vector<Case>& cases = expansion.cases;
  const SchemeKind framework = own_framework(cases);
  const auto memory = [&](const Case& item) {
    return memory_of(item, model, job_of(item, settings.ranks, framework));
  };
  const auto limit = static_cast<double>(settings.max_memory);
  std::vector<double> needs;
  std::ranges::transform(cases, std::back_inserter(needs), memory);  // which also checks the shapes
  if (limit == 0) return;
  if (!std::ranges::all_of(needs, applies))
    throw InputError(
        "--max-memory goes with --policy fsdp2 alone: the others' memory is not estimated");
  // The baselines are no answer to a question about other settings.
  if (const double least = memory(std::ranges::min(asked, {}, memory)); least > limit) {
    throw InputError(
        fmt::format("none of these settings fits in --max-memory {}: the least that one needs on "
                    "{} ranks is {}",
                    format_bytes(settings.max_memory), settings.ranks, format_memory(least)));
  }
  const std::size_t over =
      std::erase_if(cases, [&](const Case& item) { return memory(item) > limit; });
  if (over > 0) {
    expansion.notes.push_back(fmt::format("Left out: {} of {}, which need more than {}, up to {}.",
                                          over, counted(needs.size(), "candidate"),
                                          format_memory(limit),
                                          format_memory(std::ranges::max(needs))));
  }
}

void require_comparable(const Case& item, const Case& first, const Model& model,
                        SchemeKind framework) {
  const bool shards =
      shards_weights(framework) && (item.scheme.kind == kSerial || item.scheme.kind == framework);
  const auto is_typed = [](const Layer& layer) { return layer.grad_bytes == 0 || layer.dtype; };
  if (item.dtype != first.dtype && shards && !std::ranges::all_of(model, is_typed))
    throw InputError("to compare types of reduction, the model needs a dtype column");
  if (item.param_dtype != first.param_dtype)
    throw InputError(
        "param-dtype would change the kernels too, which the model fixes, so tune takes one");
  if (item.dtype != first.dtype && !shards)
    throw InputError(
        "dtype describes the model's gradients, so tune takes one; to compare, use --compress "
        "none,fp16");
  if (item.launch != first.launch || item.progress != first.progress) {
    throw InputError("launch and progress say how to measure, so tune takes one of each");
  }
  if ((item.update == Update::none) != (first.update == Update::none)) {
    throw InputError(
        "update none leaves work out, so it would always win; compare at-end with per-bucket");
  }
}

}  // namespace

double memory_of(const Case& item, const Model& model, const Job& job) {
  if (rules_for(item.scheme.kind, job).mechanism != MechanismKind::shard) return kNone;
  return plan_step(model, item.scheme, job, {}).memory_bytes;
}

double peak_of(const Case& item, const Model& model, const Job& job, const Method& method) {
  const auto [weights, optimizer] = of_whole_model(model, job, method);
  if (const double sharded = memory_of(item, model, job); applies(sharded))
    return sharded + optimizer / job.ranks;
  const bool shares_update = rules_for(item.scheme.kind, job).gathers != Gathers::none;
  return weights + gradients_held(item, model, job) + optimizer / (shares_update ? job.ranks : 1);
}

Expansion expand_candidates(const std::vector<Sweep>& sweeps, const Model& model,
                            const Settings& settings) {
  const BackendKind backend = settings.backend;
  const int ranks = settings.ranks;
  Expansion expansion;
  std::vector<Case> asked;
  const std::vector<Sweep> chosen = sweeps_that_apply(sweeps, backend, ranks, expansion.notes);
  for (const Sweep& sweep : chosen) {
    std::ranges::copy(cases_of(sweep, model, backend, ranks), std::back_inserter(asked));
    require_room(asked.size());
  }
  require_replayable(model, asked);
  note_idle_settings(chosen, asked, expansion.notes);
  for (const Case& item : asked)
    require_comparable(item, asked.front(), model, own_framework(asked));
  asked = with_default_settings(asked, chosen);
  require_room(asked.size());
  std::vector<Case> all;
  for (const Case& item : asked) {
    add_new_notes(policy_notes(item.scheme.kind, job_of(item, ranks), model), expansion.notes);
    all.push_back(baseline_of(item, kSerial));
    all.push_back(baseline_of(item, item.scheme.kind));
  }
  all.insert(all.end(), asked.begin(), asked.end());
  std::set<std::string> seen;
  for (const Case& item : all) {
    if (seen.insert(case_name(item)).second) expansion.cases.push_back(item);
  }
  keep_within_memory(expansion, asked, model, settings);
  return expansion;
}

}  // namespace overlap
