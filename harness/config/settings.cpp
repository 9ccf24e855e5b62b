#include "harness/config/settings.hpp"

#include <algorithm>

#include "harness/base/json.hpp"
#include "harness/config/shipped_files.hpp"

namespace overlap {
namespace {

constexpr int kMostRounds = 100000;
constexpr int kMostTokens = 1 << 24;

std::vector<std::string> report_formats() {
  std::vector<std::string> formats = printed_names<Format>();
  std::erase(formats, name_of(Format::junit));
  return formats;
}

void set_ranks(Settings& settings, std::string_view list) {
  refuse_comma_in_number(list, false);
  std::vector<int> counts;
  for (const std::string& text : split(list, ',')) {
    const auto ranks = static_cast<int>(parse_integer(text, 1, kMostRanks));
    if (std::ranges::count(counts, ranks) == 0) counts.push_back(ranks);
  }
  settings.ranks = counts.front();
  if (counts.size() > 1) settings.rank_counts = counts;
}

std::string parse_path(std::string_view text, const std::string& what) {
  if (text.empty()) throw InputError("the " + what + "'s name is empty");
  if (as_utf8(std::string(text)) != text) throw InputError("the name is not UTF-8 text");
  return std::string(text);
}

}  // namespace

const std::string& Entry::only_value() const {
  if (values.size() != 1) throw InputError("takes one value, not a list");
  return values.front();
}

std::vector<std::string> sweep_keys() {
  std::vector<std::string> keys = axis_names();
  keys.insert(keys.end(), {"minbytes", "maxbytes", "stepfactor"});
  return keys;
}

Entries overlay(Entries below, const Entries& above) {
  if (above.contains("size")) {
    for (const char* key : {"minbytes", "maxbytes", "stepfactor"}) below.erase(key);
  }
  if (above.contains("minbytes") || above.contains("maxbytes")) below.erase("size");
  for (const auto& [key, entry] : above) below[key] = entry;
  return below;
}

const std::vector<Option>& all_settings() {
  using Text = std::string_view;
  static const std::vector<Option> kSettings = {
      {"ranks",
       "N",
       "how many processes to start, one for each GPU (default: every visible GPU, or 2 on CPUs)",
       {},
       "-g",
       set_ranks},
      {"backend", "NAME",
       "what to measure on\n"
       "cuda: GPUs, with NCCL\n"
       "host: CPUs, with oneDNN and MPI\n"
       "auto (default): cuda if there is an NVIDIA driver",
       printed_names<BackendKind>, "",
       [](Settings& to, Text text) { to.backend = parse_name<BackendKind>(text); }},
      {"output",
       "DIR",
       "the result folder (default: a new one under results/)",
       {},
       "-o",
       [](Settings& to, Text text) { to.output = parse_path(text, "folder"); }},
      {"format", "NAME", "table (default), csv, json or markdown", report_formats, "",
       [](Settings& to, Text text) { to.format = parse_name<Format>(text); }},
      {"timeout",
       "TIME",
       "give up if one operation hangs for this long (default 120s)",
       {},
       "",
       [](Settings& to, Text text) { to.timeout_s = parse_seconds(text); }},
      {"python",
       "PATH",
       "the Python that runs py: kernels and loads Hugging Face models (default: python3)",
       {},
       "",
       [](Settings& to, Text text) { to.python = parse_path(text, "interpreter"); },
       {},
       false,
       true},
      {"rounds",
       "N",
       "how many times to measure each case, or auto (default): until --precision or --budget is "
       "reached. Advice needs 10 rounds or more",
       {},
       "",
       [](Settings& to, Text text) {
         to.method.rounds = normal_spelling(text) == "auto"
                                ? 0
                                : static_cast<int>(parse_integer(text, 1, kMostRounds));
       }},
      {"precision",
       "SHARE",
       "stop measuring once every 95% confidence interval is this narrow (default 2%)",
       {},
       "",
       [](Settings& to, Text text) { to.method.precision = parse_fraction(text); }},
      {"budget",
       "TIME",
       "stop measuring a case after this long, once it has had 10 rounds (default 5s)",
       {},
       "",
       [](Settings& to, Text text) { to.method.budget_s = parse_seconds(text); }},
      {"launches",
       "N",
       "how many times to start fresh processes for each value of --env, since two starts can "
       "differ (default 6; advice needs 4). Not to be confused with --launch",
       {},
       "",
       [](Settings& to, Text text) {
         to.method.launches = normal_spelling(text) == "auto"
                                  ? kAutoLaunches
                                  : static_cast<int>(parse_integer(text, 1, kMostLaunches));
       }},
      {"fit-link",
       "TIME",
       "keep a run short on a slow network: shrink --size and --total until sending the total "
       "takes no longer than this, like 20ms (default off)",
       {},
       "",
       [](Settings& to, Text text) {
         to.fit_link_us = normal_spelling(text) == "off" ? 0 : parse_short_time(text);
       }},
      {"check", "on|off",
       "check that kernels and collectives still give the right numbers when overlapped (default "
       "on)",
       on_or_off, "", [](Settings& to, Text text) { to.method.check = parse_switch(text); }},
      {"seed",
       "N",
       "the seed that shuffles the order of the cases in each round (default 1)",
       {},
       "",
       [](Settings& to, Text text) {
         to.method.seed = static_cast<std::uint32_t>(parse_integer(text, 0, UINT32_MAX));
       }},
      {"observe", "on|off",
       "profile one extra, untimed pass with CUPTI, to check that a setting took effect (default: "
       "on if a GPU setting is given, but not with --launch live)",
       on_or_off, "", [](Settings& to, Text text) { to.method.observe = parse_switch(text); }},
      {"timeline",
       "FILE",
       "also write a typical round of each case as a Chrome trace, for Perfetto",
       {},
       "",
       [](Settings& to, Text text) { to.timeline = parse_path(text, "file"); }},
      {"model",
       "MODEL",
       "the model, as one of\n"
       "a Hugging Face name, folder or config.json, with --batch and --seq. No weights are "
       "downloaded\n"
       "a CSV file, as trace --export-model writes\n"
       "resnet50, bert-large, gpt-block, llama-8b or small",
       shipped_models,
       "",
       [](Settings& to, Text text) { to.model = parse_path(text, "model"); },
       {},
       false,
       true},
      {"batch",
       "N",
       "with a Hugging Face model: the sequences in one GPU's micro-batch",
       {},
       "",
       [](Settings& to, Text text) {
         to.batch = static_cast<int>(parse_integer(text, 1, kMostTokens));
       }},
      {"seq",
       "N",
       "with a Hugging Face model: the tokens in a sequence",
       {},
       "",
       [](Settings& to, Text text) {
         to.seq = static_cast<int>(parse_integer(text, 1, kMostTokens));
       }},
      {"checkpointing", "on|off",
       "with a Hugging Face model: activation checkpointing of each block (default off)", on_or_off,
       "", [](Settings& to, Text text) { to.checkpointing = parse_switch(text); }},
      {"max-memory",
       "SIZE",
       "do not try FSDP2 and ZeRO-3 settings whose weights, gradients and buffers need more than "
       "this on each GPU, like 24G",
       {},
       "",
       [](Settings& to, Text text) { to.max_memory = parse_bytes(text); }},
      {"optimizer-bytes",
       "N",
       "bytes of optimizer state for each parameter, to check that a setting fits in memory "
       "(default: Adam's 8, or 12 with 16-bit weights)",
       {},
       "",
       [](Settings& to, Text text) {
         to.method.optimizer_bytes = static_cast<int>(parse_integer(text, 0, 64));
       }},
      {"exhaustive",
       "",
       "measure every setting in full. By default, the slow ones are dropped after a few rounds",
       {},
       "",
       [](Settings& to, Text text) { to.method.exhaustive = parse_switch(text); }},
  };
  return kSettings;
}

Option setting(std::string_view name, std::string_view help) {
  const auto found = std::ranges::find(all_settings(), name, &Option::name);
  if (found == all_settings().end()) throw std::logic_error("there is no such setting");
  Option option = *found;
  if (!help.empty()) option.help = help;
  return option;
}

Settings parse_settings(const Entries& entries) {
  Settings settings;
  for (const Option& option : all_settings()) {
    const auto found = entries.find(option.name);
    if (found == entries.end()) continue;
    const Entry& entry = found->second;
    entry.explain_errors([&] {
      option.set(settings, option.name == "ranks" ? join(entry.values, ", ") : entry.only_value());
    });
  }
  return settings;
}

}  // namespace overlap
