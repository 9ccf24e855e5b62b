#pragma once

#include <algorithm>

#include "bench/policies/job_source.hpp"
#include "harness/cases/axes.hpp"
#include "harness/config/command_line.hpp"
#include "harness/config/settings.hpp"

// The flags that buckets and predict share.
namespace overlap {

/// The model, `own`, the frameworks' other settings, and the ranks with that help.
inline std::vector<Option> with_policy_flags(const std::vector<Option>& own,
                                             std::string_view ranks_help) {
  std::vector<Option> flags;
  for (const char* name : {"model", "batch", "seq", "checkpointing"})
    flags.push_back(setting(name));
  flags.insert(flags.end(), own.begin(), own.end());
  flags.insert(
      flags.end(),
      {{"cycle", "TIME", "Horovod's cycle time, like 5ms (default 1ms)"},
       {"credit", "SIZE", "bytes that ByteScheduler or BytePS may have in flight"},
       {"first-bucket", "SIZE", find_axis("first-bucket")->help},
       {"group", "N", find_axis("group")->help},
       {"prefetch", "N", find_axis("prefetch")->help},
       {"reshard", "WHEN", find_axis("reshard")->help, printed_names<Reshard>},
       {"accumulate", "N", find_axis("accumulate")->help},
       {"sync", "WHICH", find_axis("sync")->help, printed_names<Sync>},
       {.name = "ds-config",
        .value_name = "FILE",
        .help = find_axis("ds-config")->help,
        .takes_own_file = true},
       {"prefetch-bucket", "N", find_axis("prefetch-bucket")->help},
       {"persistence", "N", find_axis("persistence")->help},
       {"reuse-distance", "N", find_axis("reuse-distance")->help},
       {"max-live", "N", find_axis("max-live")->help},
       {"param-dtype", "TYPE", find_axis("param-dtype")->help, printed_names<DataType>},
       {"dtype", "TYPE", "the gradients' type: fp32, fp16 or bf16 (default: the model's, or fp32)",
        printed_names<DataType>},
       setting("ranks", ranks_help),
       setting("python", "the Python that loads a Hugging Face model (default: python3)"),
       setting("format")});
  return flags;
}

template <typename Value, typename Parse>
Value flag_value(const Entries& flags, const std::string& name, Value otherwise, Parse parse) {
  const auto found = flags.find(name);
  if (found == flags.end()) return otherwise;
  const Entry& entry = found->second;
  return entry.explain_errors([&] { return parse(entry.only_value()); });
}

/// Without repeats; empty where the flag was not given.
template <typename Parse>
auto flag_list(const Entries& flags, const std::string& name, Parse parse) {
  std::vector<decltype(parse(name))> values;
  const auto found = flags.find(name);
  if (found == flags.end()) return values;
  for (const std::string& text : split(join(found->second.values, ","), ',')) {
    auto value = found->second.explain_errors([&] { return parse(text); });
    if (std::ranges::count(values, value) == 0) values.push_back(std::move(value));
  }
  return values;
}

inline std::string text_flag(const Entries& flags, const std::string& name) {
  return flag_value(flags, name, std::string(), [](const std::string& text) {
    if (text.empty()) throw InputError("is empty");
    return text;
  });
}

inline std::string required_flag(const Entries& flags, const std::string& name,
                                 const std::string& example) {
  if (!flags.contains(name)) throw InputError("--" + name + " is needed, like " + example);
  return text_flag(flags, name);
}

inline Bytes size_or_default(const std::string& text) {
  return case_from({{"bucket", text}}).scheme.bucket;
}

inline int micro_batches_in(const Entries& flags) {
  return flag_value(flags, "accumulate", 1, [](const std::string& text) {
    return case_from({{"accumulate", text}}).micro_batches;
  });
}

/// With the flags that take one value.
inline Case case_of(const Entries& flags, SchemeKind kind, Bytes bucket) {
  Case item{.scheme = {kind, bucket}, .micro_batches = micro_batches_in(flags)};
  for (const PolicySetting& setting : policy_settings()) {
    const auto found = flags.find(setting.name);
    if (found == flags.end() || setting.name == "bucket" || setting.name == "compress") continue;
    const Entry& entry = found->second;
    entry.explain_errors([&] { find_axis(setting.name)->set(item, entry.only_value()); });
  }
  return without_idle_settings(item);
}

/// A setting that changes nothing would otherwise look as if it had been tried.
inline void refuse_idle_flags(const Entries& flags, const std::vector<SchemeKind>& kinds,
                              const Settings& settings) {
  for (const PolicySetting& setting : policy_settings()) {
    const auto found = flags.find(setting.name);
    if (found == flags.end() || has_effect(setting, found->second, kinds, settings)) continue;
    if (lower(join(found->second.values, ",")) == find_axis(setting.name)->default_text) continue;
    throw InputError(found->second.origin + ": " + name_of(kinds.front()) + " has no such setting");
  }
}

inline DataType type_from(const Entries& flags, const Model& model) {
  return flag_value(flags, "dtype", gradient_type(model), parse_name<DataType>);
}

/// As read_job().
inline Model model_from(const Invocation& invocation, const std::string& example, Entries& flags,
                        std::vector<std::string>& notes) {
  required_flag(flags, "model", example);
  return read_job(invocation.settings, flags, notes);
}

}  // namespace overlap
