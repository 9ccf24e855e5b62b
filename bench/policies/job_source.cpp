#include "bench/policies/job_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "bench/policies/deepspeed_config.hpp"
#include "bench/policies/frameworks.hpp"
#include "harness/config/model_file.hpp"
#include "harness/config/shipped_files.hpp"
#include "harness/config/sweeps.hpp"
#include "harness/ranks/launcher.hpp"

namespace overlap {
namespace {

/// A config.json, its folder, or a name on the hub. `mine.csv` and `models/small` are not.
bool is_hugging_face(const Settings& settings) {
  const std::filesystem::path path = settings.model;
  std::error_code ignored;
  if (lower(path.extension().string()) == ".json" || exists(path / "config.json", ignored))
    return true;
  if (exists(path, ignored) || lower(path.extension().string()) == ".csv") return false;
  if (std::ranges::count(shipped_models(), path.filename().string()) > 0) return false;
  return settings.seq > 0 || (std::ranges::count(settings.model, '/') == 1 && path.is_relative() &&
                              !exists(path.parent_path(), ignored));
}

/// The model file that the exporter writes.
std::string export_model(const Settings& settings, DataType type, std::vector<std::string>& notes) {
  if (settings.batch == 0 || settings.seq == 0) {
    throw InputError(
        fmt::format("{} is taken as a Hugging Face model, which needs one GPU's micro-batch, like "
                    "--batch 1 --seq 4096",
                    settings.model));
  }
  const std::filesystem::path script = exporter_script();
  const MemoryFile output;
  const Captured run =
      run_and_capture({settings.python, script, "--batch", std::to_string(settings.batch), "--seq",
                       std::to_string(settings.seq), "--dtype", name_of(type), "--checkpointing",
                       settings.checkpointing ? "on" : "off", "--", settings.model},
                      settings.timeout_s, &output);
  if (run.exit_code == kCannotStart) {
    throw InputError(
        fmt::format("a Hugging Face model needs Python, and cannot start '{}'. Name your job's "
                    "interpreter with --python PATH",
                    settings.python));
  }
  // The libraries' own warnings have no such start.
  const std::string start = script.filename().string() + ": ";
  std::vector<std::string> said;
  for (const std::string& line : split(run.text, '\n')) {
    if (line.starts_with(start)) said.push_back(line.substr(start.size()));
  }
  if (run.exit_code == kExitBadInput && !said.empty())
    throw InputError(
        fmt::format("cannot build {} with {}: {}", settings.model, settings.python, said.back()));
  if (run.exit_code != 0) {
    throw InputError(fmt::format("cannot build {}: {} ended with status {}, after this:\n{}",
                                 settings.model, settings.python, run.exit_code, trim(run.text)));
  }
  for (const std::string& note : said)
    notes.push_back(fmt::format("{}: {}.", settings.model, note));
  return output.text();
}

/// With the first value of each of these axes.
Case first_values(const Entries& axes, std::initializer_list<const char*> names) {
  Entries chosen;
  for (const char* name : names) {
    if (axes.contains(name)) chosen[name] = axes.at(name);
  }
  return product(chosen).front();
}

/// The Trainer and ZeRO-3 decide the job's types, which all candidates share.
void require_one_framework(const Entries& axes) {
  const auto entry = axes.find("policy");
  if (entry == axes.end()) return;
  const std::vector<Case> named = product({*entry});
  for (const Case& item : named) {
    const SchemeKind kind = item.scheme.kind;
    const auto is_rival = [&](const Case& other) {
      return other.scheme.kind != kind && other.scheme.kind != kSerial;
    };
    if ((framework_of(kind).is_trainer || partitions_weights(kind)) &&
        std::ranges::any_of(named, is_rival))
      throw InputError(
          fmt::format("{}: give {} alone, and another framework in a command of its own",
                      entry->second.origin, name_of(kind)));
  }
}

/// Takes the flags that the file states. Like the Trainer, it refuses one that was typed otherwise.
void adopt_flags(const DeepSpeedConfig& config, Settings& settings, Entries& axes) {
  for (const auto& [name, stated] : config.flags()) {
    bool agrees = true;
    if (name == "batch") {
      const int batch = parse_settings({{name, stated}}).batch;
      if (settings.batch == 0 && settings.seq > 0) settings.batch = batch;
      agrees = settings.batch == 0 || settings.batch == batch;
    } else {
      agrees = product({*axes.try_emplace(name, stated).first}) == product({{name, stated}});
    }
    if (!agrees)
      throw InputError(fmt::format("{} gives {}, and --{} says otherwise", stated.origin,
                                   stated.values.front(), name));
  }
}

/// The Trainer and DeepSpeed reduce gradients in the type of their gathers.
void reduce_as_gathered(const Framework& framework, Entries& axes) {
  const Case given = first_values(axes, {"param-dtype"});
  const DataType gathered = given.param_dtype.value_or(DataType::fp32);
  if (given.param_dtype)
    axes.try_emplace("dtype", Entry{{name_of(gathered)}, axes.at("param-dtype").origin});
  if (!framework.is_trainer || !axes.contains("dtype")) return;
  for (const Case& item : product({*axes.find("dtype")})) {
    if (item.dtype == gathered) continue;
    throw InputError(
        fmt::format("{}: the Trainer reduces gradients in the type of --param-dtype, here {}. For "
                    "another, tune a loop of your own with --policy fsdp2",
                    axes.at("dtype").origin, name_of(gathered)));
  }
}

}  // namespace

const Framework& named_framework(const Entries& axes) {
  const auto entry = axes.find("policy");
  return framework_of(entry == axes.end() ? kDefaultPolicy : own_framework(product({*entry})));
}

Model read_job(const Settings& given, Entries& axes, std::vector<std::string>& notes) {
  Settings settings = given;
  require_one_framework(axes);
  const Framework& framework = named_framework(axes);
  std::optional<DeepSpeedConfig> config;
  if (const auto entry = axes.find("ds-config"); entry != axes.end()) {
    if (!framework.partitions_weights)
      throw InputError(entry->second.origin + ": goes with --policy zero3");
    config.emplace(entry->second.explain_errors([&] { return entry->second.only_value(); }));
    adopt_flags(*config, settings, axes);
    config->require_given(axes);
  }
  const bool is_zero2 = framework.gathers == Gathers::all_at_once;
  if (framework.is_trainer || framework.partitions_weights ||
      (is_zero2 && is_hugging_face(settings)))
    reduce_as_gathered(framework, axes);
  const Case types = first_values(axes, {"dtype", "param-dtype"});
  const auto dtype = axes.contains("dtype") ? std::optional(types.dtype) : std::nullopt;
  Model model;
  if (is_hugging_face(settings)) {
    model = parse_model(settings.model,
                        export_model(settings, types.param_dtype.value_or(DataType::fp32), notes),
                        dtype, notes);
  } else if (settings.batch > 0 || settings.seq > 0 || settings.checkpointing) {
    throw InputError(
        fmt::format("--batch, --seq and --checkpointing go with a Hugging Face model, and {} is a "
                    "model file, which has its own",
                    settings.model));
  } else {
    model = read_model(settings.model, dtype, notes);
  }
  if (config) axes.at("ds-config").values = {config->settings_text(model)};
  return model;
}

bool has_effect(const PolicySetting& setting, const Entry& given,
                const std::vector<SchemeKind>& kinds, const Settings& settings) {
  const std::string value = lower(join(given.values, ","));
  const auto is_so_anyway = [&](SchemeKind kind) {
    return setting.name == "sync" && value == name_of(framework_of(kind).sync);
  };
  return std::ranges::any_of(kinds, setting.applies_to) ||
         std::ranges::any_of(kinds, is_so_anyway) ||
         (setting.name == "param-dtype" &&
          settings.seq > 0);  // the type that the model was built in
}

}  // namespace overlap
