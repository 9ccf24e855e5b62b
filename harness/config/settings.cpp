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

std::string purpose_of(const Option& option) {
  const auto is_among = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, option.name) > 0;
  };
  if (is_among({"ranks", "backend", "timeout", "python"})) return "Where it runs";
  if (is_among({"output", "format", "timeline"})) return "Output";
  return is_among({"model", "batch", "seq", "checkpointing", "max-memory", "optimizer-bytes"})
             ? option.purpose
             : "How it measures";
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
       "ranks to start (default: every visible GPU, or 2 on the host)",
       {},
       "-g",
       set_ranks},
      {"backend", "NAME", "auto (default: cuda where there is an NVIDIA driver), cuda or host",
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
       "the longest that any one step may take (default 120s)",
       {},
       "",
       [](Settings& to, Text text) { to.timeout_s = parse_seconds(text); }},
      {"python",
       "PATH",
       "the interpreter of py: kernels and Hugging Face models (default: python3)",
       {},
       "",
       [](Settings& to, Text text) { to.python = parse_path(text, "interpreter"); },
       {},
       false,
       true},
      {"rounds",
       "N",
       "rounds a case, or auto (default); a verdict needs 10",
       {},
       "",
       [](Settings& to, Text text) {
         to.method.rounds = normal_spelling(text) == "auto"
                                ? 0
                                : static_cast<int>(parse_integer(text, 1, kMostRounds));
       }},
      {"precision",
       "SHARE",
       "stop when every interval is this narrow (default 2%)",
       {},
       "",
       [](Settings& to, Text text) { to.method.precision = parse_fraction(text); }},
      {"budget",
       "TIME",
       "or when a case has had 10 rounds and this long (default 5s)",
       {},
       "",
       [](Settings& to, Text text) { to.method.budget_s = parse_seconds(text); }},
      {"launches",
       "N",
       "how often to start the ranks for each value of --env (default 6); a verdict needs 4",
       {},
       "",
       [](Settings& to, Text text) {
         to.method.launches = normal_spelling(text) == "auto"
                                  ? kAutoLaunches
                                  : static_cast<int>(parse_integer(text, 1, kMostLaunches));
       }},
      {"fit-link",
       "TIME",
       "divide sizes and totals by 4 until one collective of the total takes no longer, or off "
       "(default)",
       {},
       "",
       [](Settings& to, Text text) {
         to.fit_link_us = normal_spelling(text) == "off" ? 0 : parse_short_time(text);
       }},
      {"check", "on|off", "check outputs after overlapped runs (default on)", on_or_off, "",
       [](Settings& to, Text text) { to.method.check = parse_switch(text); }},
      {"seed",
       "N",
       "seeds the order within each round (default 1)",
       {},
       "",
       [](Settings& to, Text text) {
         to.method.seed = static_cast<std::uint32_t>(parse_integer(text, 0, UINT32_MAX));
       }},
      {"observe", "on|off",
       "see which kernels ran, in an untimed pass with CUPTI (default: on where a GPU knob is set, "
       "but not with --launch live)",
       on_or_off, "", [](Settings& to, Text text) { to.method.observe = parse_switch(text); }},
      {"timeline",
       "FILE",
       "also write a typical round of each case as a Chrome trace, for Perfetto",
       {},
       "",
       [](Settings& to, Text text) { to.timeline = parse_path(text, "file"); }},
      {"model",
       "MODEL",
       "a Hugging Face name, folder or config.json; a CSV file; or resnet50, bert-large, "
       "gpt-block, llama-8b or small",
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
       "with a Hugging Face model: run each block again in backward (default off)", on_or_off, "",
       [](Settings& to, Text text) { to.checkpointing = parse_switch(text); }},
      {"max-memory",
       "SIZE",
       "leave out FSDP2 and ZeRO-3 settings whose weights, gradients and buffers need more on each "
       "GPU",
       {},
       "",
       [](Settings& to, Text text) { to.max_memory = parse_bytes(text); }},
      {"optimizer-bytes",
       "N",
       "the optimizer's state for each parameter, which must fit too (default: Adam's 8, or 12 "
       "with "
       "16-bit weights)",
       {},
       "",
       [](Settings& to, Text text) {
         to.method.optimizer_bytes = static_cast<int>(parse_integer(text, 0, 64));
       }},
      {"exhaustive",
       "",
       "give every candidate the finalists' rounds, instead of racing them",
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
  option.purpose = purpose_of(option);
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
