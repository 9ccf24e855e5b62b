#include "bench/policies/deepspeed_config.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "bench/policies/frameworks.hpp"
#include "harness/base/files.hpp"
#include "harness/base/json.hpp"

namespace overlap {
namespace {

constexpr std::string_view kStagePrefix = "stage3_";

/// Keys of zero_optimization that change what is sent, each with the value that the replay has.
constexpr std::pair<std::string_view, std::string_view> kReplayedValues[] = {
    {"offload_param/device", "none"},
    {"offload_optimizer/device", "none"},
    {"cpu_offload", "false"},
    {"cpu_offload_param", "false"},
    {"overlap_comm", "true"},
    {"reduce_scatter", "true"},
    {"contiguous_gradients", "true"},
    {"zero_hpz_partition_size", "1"},
    {"mics_shard_size", "-1"},
    {"zero_quantized_weights", "false"},
    {"zero_quantized_gradients", "false"},
    {"stage3_module_granularity_threshold", "0"},
    {"stage3_model_persistence_threshold", "9223372036854775807"},
    {"stage3_use_all_reduce_for_fetch_params", "false"},
    {"stage3_allgather_sequential", "false"}};

Bytes elements_in(const std::string& text) {
  const std::optional<Bytes> count = case_from({{"max-live", text}}).scheme.max_live;
  if (!count) throw InputError("give a number of elements");
  return *count;
}

/// The width of the embedding is the config's hidden_size, unless the model projects it. Then no
/// norm is that long.
Bytes hidden_size(const Model& model) {
  for (const Layer& layer : model) {
    const std::vector<std::string> shape = split(layer.shape, 'x');
    if (!layer.trainer_unit.empty() && shape.size() == 2 &&
        std::ranges::count(model, shape.back(), &Layer::shape) > 0)
      return elements_in(shape.back());
  }
  throw InputError("\"auto\" needs the hidden size, which this model does not show; give a number");
}

Bytes filled_in(const Zero3Key& key, const Model& model) {
  constexpr double kPrefetchShare = 0.9;
  const auto hidden = static_cast<double>(hidden_size(model));
  if (key.member == &Zero3Settings::reduce_bucket) return static_cast<Bytes>(hidden * hidden);
  if (key.member == &Zero3Settings::prefetch_bucket)
    return static_cast<Bytes>(kPrefetchShare * hidden * hidden);
  if (key.member == &Zero3Settings::persistence) return static_cast<Bytes>(10 * hidden);
  throw InputError("transformers does not fill in \"auto\" here; give a number");
}

}  // namespace

Zero3Settings parse_zero3_settings(const std::string& text) {
  Zero3Settings settings;
  if (text == Case{}.ds_config) return settings;
  for (const std::string& part : split(text, '+')) {
    const std::vector<std::string> sides = split(part, '=');
    const auto* const key = std::ranges::find(kZero3Keys, sides.front(), &Zero3Key::word);
    if (key == std::end(kZero3Keys) || sides.size() != 2)
      throw InputError(fmt::format("'{}' is no setting of ZeRO-3", part));
    settings.*key->member = elements_in(sides.back());
  }
  return settings;
}

Zero3Settings zero3_settings(const SchemeSpec& policy, const Job& job) {
  const Zero3Settings own = parse_zero3_settings(job.ds_config);
  return {as_applied(policy, job).bucket / element_bytes(job.dtype),
          policy.prefetch_bucket.value_or(own.prefetch_bucket),
          policy.persistence.value_or(own.persistence),
          policy.reuse_distance.value_or(own.reuse_distance),
          policy.max_live.value_or(own.max_live)};
}

DeepSpeedConfig::DeepSpeedConfig(std::string path) : path_(std::move(path)) {
  try {
    // DeepSpeed's reader takes comments too.
    const Json flat = Json::parse(read_text_file(path_, kMiB), nullptr, true, true).flatten();
    for (const auto& [key, value] : flat.items()) {
      if (!value.is_null())
        values_[key] = value.is_string() ? value.get<std::string>() : value.dump();
    }
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("cannot read {} as JSON: {}", path_, error.what()));
  }
  if (const std::string stage = zero_value("stage"); stage != "3") {
    throw InputError(
        fmt::format("{}: zero3 needs zero_optimization.stage 3, and it is {}. For stage 2, give "
                    "--policy deepspeed",
                    path_, stage.empty() ? "missing" : stage));
  }
  for (const auto& [name, replayed] : kReplayedValues) {
    const std::string value = zero_value(name);
    if (value.empty() || value == replayed) continue;
    throw InputError(fmt::format("{}: zero_optimization/{} is {}, and only {} can be replayed",
                                 path_, name, value, replayed));
  }
  for (const auto& [key, value] : values_) {
    if (key.starts_with("/zero_optimization/leaf_module/") || key == "/data_types/grad_accum_dtype")
      throw InputError(
          fmt::format("{}: {} is set, and only its default can be replayed", path_, key.substr(1)));
  }
}

std::string DeepSpeedConfig::value_at(const std::string& key) const {
  const auto found = values_.find("/" + key);
  return found == values_.end() ? "" : found->second;
}

/// DeepSpeed takes each with or without its prefix.
std::string DeepSpeedConfig::zero_value(std::string_view name) const {
  std::string value = value_at(fmt::format("zero_optimization/{}", name));
  if (!value.empty() || !name.starts_with(kStagePrefix)) return value;
  return value_at(fmt::format("zero_optimization/{}", name.substr(kStagePrefix.size())));
}

Entries DeepSpeedConfig::flags() const {
  Entries flags;
  for (const auto& [flag, key] : {std::pair("accumulate", "gradient_accumulation_steps"),
                                  {"batch", "train_micro_batch_size_per_gpu"},
                                  {"dtype", "communication_data_type"}}) {
    if (const std::string value = value_at(key); !value.empty() && value != "auto")
      flags[flag] = {{value}, fmt::format("{}: {}", path_, key)};
  }
  for (const auto& [key, type] :
       {std::pair("bf16", "bf16"), {"bfloat16", "bf16"}, {"fp16", "fp16"}}) {
    if (value_at(fmt::format("{}/enabled", key)) == "true")
      flags["param-dtype"] = {{type}, fmt::format("{}: {}", path_, key)};
  }
  return flags;
}

void DeepSpeedConfig::require_given(const Entries& axes) const {
  if (!axes.contains("param-dtype") &&
      (value_at("bf16/enabled") == "auto" || value_at("fp16/enabled") == "auto"))
    throw InputError(
        path_ + " leaves the precision to the Trainer, so give --param-dtype bf16, fp16 or fp32");
  const auto says = [&](const char* key) { return !value_at(key).empty(); };
  if (!axes.contains("accumulate") &&
      (says("gradient_accumulation_steps") || says("train_batch_size")))
    throw InputError(path_ + " does not state the micro-batches in a step, so give --accumulate N");
}

std::string DeepSpeedConfig::settings_text(const Model& model) const {
  std::vector<std::string> parts;
  for (const Zero3Key& key : kZero3Keys) {
    const std::string value = zero_value(key.name);
    if (value.empty()) continue;
    Entry{{}, fmt::format("{}: {}", path_, key.name)}.explain_errors([&] {
      const Bytes count = value == "auto" ? filled_in(key, model) : elements_in(value);
      if (count == 0 && key.member == &Zero3Settings::reduce_bucket)
        throw InputError("must be above 0");
      parts.push_back(fmt::format("{}={}", key.word, count));
    });
  }
  return parts.empty() ? fmt::format("reduce={}", Zero3Settings{}.reduce_bucket) : join(parts, "+");
}

}  // namespace overlap
