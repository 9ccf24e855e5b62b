// FSDP2 as Hugging Face's Trainer sets it up through accelerate.

#include "bench/policies/frameworks.hpp"
#include "bench/policies/sharding.hpp"

namespace overlap {
namespace {

bool reshards(const Choice& choice) { return choice.given.reshard == Reshard::on; }

std::string wrap_policy(const Choice& choice) {
  return choice.given.group == 0 ? "NO_WRAP" : "TRANSFORMER_BASED_WRAP";
}

/// "bf16", "fp16", or empty.
std::string mixed_precision(const Job& job) {
  const DataType type = job.param_dtype.value_or(DataType::fp32);
  return type == DataType::fp32 ? "" : name_of(type);
}

Lines trainer_lines(const Choice& choice) {
  Lines lines = {"from accelerate import ParallelismConfig",
                 "tuned = dict(  # for TrainingArguments(..., **tuned); keep your other keys",
                 "    fsdp=True,",
                 fmt::format(R"(    fsdp_config={{"version": 2, "reshard_after_forward": {}{}}},)",
                             reshards(choice) ? "True" : "False",
                             choice.given.group == 0 ? R"(, "auto_wrap_policy": "NO_WRAP")" : ""),
                 fmt::format("    gradient_accumulation_steps={},", choice.job.micro_batches)};
  if (choice.given.replicas == 1) lines.erase(lines.begin());
  if (choice.given.sync == Sync::each) {
    lines.emplace_back(
        R"(    accelerator_config={"gradient_accumulation_kwargs": {"sync_each_batch": True}},)");
  }
  if (choice.given.replicas > 1) {
    lines.push_back(fmt::format(
        "    parallelism_config=ParallelismConfig(dp_replicate_size={}, dp_shard_size={}),",
        choice.given.replicas, shards_of(choice.given, choice.job)));
  }
  if (!mixed_precision(choice.job).empty())
    lines.push_back(fmt::format("    {}=True,", mixed_precision(choice.job)));
  lines.emplace_back(")");
  return lines;
}

Lines accelerate_lines(const Choice& choice) {
  return {"# If accelerate's YAML sets up FSDP, put this there, and give the Trainer no fsdp keys:",
          "fsdp_config:", "  fsdp_version: 2", "  fsdp_auto_wrap_policy: " + wrap_policy(choice),
          fmt::format("  fsdp_reshard_after_forward: {}", reshards(choice))};
}

const RegisteredFramework kTrainer("trainer-fsdp2", 13, trainer_lines,
                                   {.mechanism = MechanismKind::shard,
                                    .size_is_fixed = true,
                                    .can_choose_sync = true,
                                    .is_trainer = true,
                                    .other_form = accelerate_lines});

}  // namespace
}  // namespace overlap
