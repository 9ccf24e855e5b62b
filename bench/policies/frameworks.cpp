#include "bench/policies/frameworks.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "bench/policies/deepspeed_config.hpp"
#include "bench/policies/sharding.hpp"
#include "bench/policies/step.hpp"
#include "harness/base/registry.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

struct Policy {
  std::string_view name;
  int place;
  Lines (*paste)(const Choice&);
  Framework rules;
};

const Policy& policy_of(SchemeKind kind) {
  const Policy* const found = Registered<Policy>::find(kind.name);
  if (found == nullptr) throw std::logic_error("this case has no fusion policy");
  return *found;
}

bool works_by(SchemeKind kind, MechanismKind mechanism) {
  return is_policy(kind) && framework_of(kind).mechanism == mechanism;
}

bool has_first_bucket(SchemeKind kind) { return framework_of(kind).first_size > 0; }

bool has_prefetch(SchemeKind kind) {
  return shards_weights(kind) || framework_of(kind).gathers == Gathers::each_bucket;
}

bool gathers_weights(SchemeKind kind) {
  return holds_a_share_of_weights(kind) || framework_of(kind).gathers != Gathers::none;
}

bool has_group(SchemeKind kind) { return shards_weights(kind) && !framework_of(kind).is_trainer; }
bool has_sync(SchemeKind kind) { return framework_of(kind).can_choose_sync; }

/// FSDP2 and ZeRO-3 have their own types.
bool has_compression(SchemeKind kind) { return !holds_a_share_of_weights(kind); }

/// FSDP2's streams have a high priority whatever is set.
bool has_priority(SchemeKind kind) { return !shards_weights(kind); }

Program write_step(const Case& item, const Sizing& sizing) {
  Job job = job_of(item, sizing.ranks, sizing.framework);
  job.may_extrapolate = sizing.may_extrapolate;
  try {
    return plan_step(*sizing.model, item.scheme, job, sizing.pace);
  } catch (const InputError& error) {
    throw Unsupported(error.what());
  }
}

Program write_serial_step(const Case& item, const Sizing& sizing) {
  return write_step(baseline_of(item, kSerial), sizing);
}

}  // namespace

RegisteredFramework::RegisteredFramework(std::string_view name, int place,
                                         Lines (*paste)(const Choice&),
                                         const Framework& rules) noexcept {
  const bool shards = rules.mechanism == MechanismKind::shard;
  const Registered<Scheme> for_the_engine({.name = name,
                                           .place = place,
                                           .family = SchemeFamily::policy,
                                           .overlapped = write_step,
                                           .serial = write_serial_step,
                                           .is_yardstick = rules.size_is_fixed && !shards,
                                           .is_in_all = !shards && !rules.partitions_weights});
  const Registered<Policy> whole({name, place, paste, rules});
}

const Framework& framework_of(SchemeKind kind) { return policy_of(kind).rules; }

const Framework& rules_for(SchemeKind kind, const Job& job) {
  return framework_of(kind == kSerial && !depends_on_pace(job.framework) ? job.framework : kind);
}

Lines lines_to_paste(const SchemeSpec& policy, const Job& job, const Model& model) {
  const Choice choice{policy, as_applied(policy, job), job, model};
  Lines lines = policy_of(policy.kind).paste(choice);
  if (!has_bucket_size(policy.kind) || choice.is_default_size()) return lines;
  // A size can look like a slip of the pen.
  if (framework_of(policy.kind).unit == Unit::elements) {
    lines.insert(lines.begin(), fmt::format("# the bucket size counts elements: it is {} of {}",
                                            format_bytes(policy.bucket), name_of(job.dtype)));
  }
  if (!model.empty() && !depends_on_pace(policy.kind) && policy.first_buckets.empty() &&
      policy.bucket >= gradient_bytes(model)) {
    lines.insert(lines.begin(),
                 "# no overlap: one bucket of this size holds every gradient, and is sent after "
                 "the backward pass");
  }
  return lines;
}

Lines other_form_to_paste(const SchemeSpec& policy, const Job& job, const Model& model) {
  const auto write = framework_of(policy.kind).other_form;
  return write == nullptr ? Lines{} : write({policy, as_applied(policy, job), job, model});
}

Sync sync_of(const SchemeSpec& policy, const Job& job) {
  if (policy.sync == Sync::shard && policy.replicas == 1)
    throw InputError(
        "sync shard needs replicas: tune and buckets take --replicas 2 or more for fsdp2");
  return policy.sync == Sync::usual ? rules_for(policy.kind, job).sync : policy.sync;
}

SchemeKind own_framework(const std::vector<Case>& cases) {
  for (const Case& item : cases) {
    if (item.scheme.kind != kSerial) return item.scheme.kind;
  }
  return kSerial;
}

int own_replicas(const std::vector<Case>& cases) {
  const SchemeKind own = own_framework(cases);
  std::set<int> counts;
  for (const Case& item : cases) {
    if (item.scheme.kind == own) counts.insert(item.scheme.replicas);
  }
  return counts.size() == 1 ? *counts.begin() : 1;
}

bool depends_on_pace(SchemeKind kind) { return has_cycle(kind) || has_credit(kind); }

bool has_bucket_size(SchemeKind kind) {
  return is_policy(kind) && !framework_of(kind).size_is_fixed;
}

bool has_cycle(SchemeKind kind) { return works_by(kind, MechanismKind::cycle); }
bool has_credit(SchemeKind kind) { return works_by(kind, MechanismKind::partition); }
bool shards_weights(SchemeKind kind) { return works_by(kind, MechanismKind::shard); }

bool partitions_weights(SchemeKind kind) {
  return is_policy(kind) && framework_of(kind).partitions_weights;
}

bool can_split_model(SchemeKind kind) { return is_policy(kind) && framework_of(kind).splits_model; }

bool needs_forward(const Case& item) {
  return shards_weights(item.scheme.kind) || item.scheme.prefetch > 0 || item.micro_batches > 1;
}

bool can_be_set(const SchemeSpec& policy) {
  return !framework_of(policy.kind).is_trainer ||
         (policy.prefetch == 0 && policy.reshard != Reshard::never && policy.sync != Sync::shard);
}

const std::vector<PolicySetting>& policy_settings() {
  static const std::vector<PolicySetting> settings = {{"bucket", has_bucket_size},
                                                      {"cycle", has_cycle},
                                                      {"credit", has_credit},
                                                      {"first-bucket", has_first_bucket},
                                                      {"group", has_group},
                                                      {"prefetch", has_prefetch},
                                                      {"reshard", shards_weights},
                                                      {"param-dtype", gathers_weights},
                                                      {"sync", has_sync},
                                                      {"replicas", shards_weights},
                                                      {"ds-config", partitions_weights},
                                                      {"prefetch-bucket", partitions_weights},
                                                      {"persistence", partitions_weights},
                                                      {"reuse-distance", partitions_weights},
                                                      {"max-live", partitions_weights},
                                                      {"compress", has_compression},
                                                      {"priority", has_priority},
                                                      {"tp", can_split_model},
                                                      {"ep", can_split_model},
                                                      {"sequence-parallel", can_split_model},
                                                      {"capacity", can_split_model},
                                                      {"moe-overlap", can_split_model},
                                                      {"tp-ctas", can_split_model},
                                                      {"ep-ctas", can_split_model}};
  return settings;
}

Case without_idle_settings(Case item) {
  const SchemeKind kind = item.scheme.kind;
  for (const PolicySetting& setting : policy_settings()) {
    const Axis& axis = *find_axis(setting.name);
    if (!setting.applies_to(kind) && !axis.is_shared()) axis.set(item, axis.default_text);
  }
  if (!shards_weights(kind)) {
    item.scheme.prefetch = std::min(item.scheme.prefetch, 1);
    item.scheme.replicas = 1;
  }
  const bool accumulates = item.micro_batches > 1;
  if (!accumulates || item.scheme.sync == framework_of(kind).sync) item.scheme.sync = Sync::usual;
  if (!accumulates && item.scheme.reshard == Reshard::never) item.scheme.reshard = Reshard::off;
  return item;
}

SchemeSpec without_overlap(SchemeKind kind, int replicas, const Model& model) {
  if (shards_weights(kind)) return {.kind = kind, .group = 0, .replicas = replicas};
  if (!has_bucket_size(kind) || depends_on_pace(kind)) return {kSerial};
  const Bytes padding = framework_of(kind).gathers == Gathers::each_bucket
                            ? model.size() * kParameterAlignment * sizeof(float)
                            : 0;
  SchemeSpec policy{kind, std::bit_ceil(gradient_bytes(model) + padding + 1)};
  if (partitions_weights(kind)) policy.prefetch_bucket = 0;
  return policy;
}

std::string caveat_of(SchemeKind kind) { return std::string(framework_of(kind).caveat); }

Lines policy_notes(SchemeKind kind, const Job& job, const Model& model) {
  Lines notes = shards_weights(kind) ? sharding_notes(model, job) : Lines{};
  const Walk walk = framework_of(kind).walk;
  if ((walk == Walk::registration || walk == Walk::reverse_registration) &&
      std::ranges::none_of(model, applies, &Layer::position)) {
    notes.push_back(
        fmt::format("{} packs by registration order. The model has no position column, so that is "
                    "taken as the reverse of its rows.",
                    name_of(kind)));
  }
  if (partitions_weights(kind) && !job.param_dtype)
    notes.emplace_back(
        "Weights are gathered as they are stored. For mixed precision, give --param-dtype bf16.");
  if (partitions_weights(kind) && job.ds_config == Job{}.ds_config) {
    notes.emplace_back(
        "Without --ds-config, the default is DeepSpeed's own. A file with \"auto\" has much "
        "smaller buckets.");
  }
  if (!caveat_of(kind).empty()) notes.push_back(caveat_of(kind));
  return notes;
}

SchemeSpec with_defaults(const SchemeSpec& policy, const Job& job) {
  if (!has_bucket_size(policy.kind)) return policy;
  const Framework& framework = framework_of(policy.kind);
  const Bytes unit = framework.unit == Unit::elements ? element_bytes(job.dtype) : 1;
  const Bytes for_ranks =
      framework.size_per_rank * static_cast<Bytes>(job.ranks / job.parallelism.tensor);
  SchemeSpec result = policy;
  if (result.bucket == 0 && framework.partitions_weights)
    result.bucket = parse_zero3_settings(job.ds_config).reduce_bucket * unit;
  if (result.bucket == 0) result.bucket = std::max(framework.size, for_ranks) * unit;
  if (result.cycle_us == 0) result.cycle_us = framework.cycle_us;
  if (result.credit == 0) result.credit = framework.credit * unit;
  return result;
}

std::vector<Bytes> first_caps(const SchemeSpec& policy) {
  const Bytes by_default = framework_of(policy.kind).first_size;
  if (by_default == 0) return {};
  return policy.first_buckets.empty() && policy.bucket == 0 ? std::vector{by_default}
                                                            : policy.first_buckets;
}

Bytes size_multiple(SchemeKind kind, const Job& job) {
  constexpr int kGpusInAMachine = 8;
  return framework_of(kind).size_step *
         static_cast<Bytes>(std::clamp(job.ranks, 1, kGpusInAMachine));
}

SchemeSpec as_applied(const SchemeSpec& policy, const Job& job) {
  const Framework& framework = framework_of(policy.kind);
  const auto down = [](Bytes bytes, Bytes step) { return std::max(bytes / step * step, step); };
  SchemeSpec result = with_defaults(policy, job);
  if (framework.size_is_fixed) result.bucket = framework.size;
  if (framework.size_step > 0)
    result.bucket =
        round_up(result.bucket, size_multiple(policy.kind, job) * (job.is_halved() ? 2 : 1));
  if (framework.credit_counts_partitions && result.credit > 0)
    result.credit = down(result.credit, result.bucket);
  if (framework.unit == Unit::elements) {
    // Each rounds in the direction that leaves its comparison with whole elements unchanged.
    const Bytes element = element_bytes(job.dtype);
    const bool is_reached =
        framework.mechanism == MechanismKind::pack && framework.close == Close::on_reaching;
    result.bucket = is_reached ? round_up(result.bucket, element) : down(result.bucket, element);
    result.credit = round_up(result.credit, element);
  }
  return result;
}

}  // namespace overlap
