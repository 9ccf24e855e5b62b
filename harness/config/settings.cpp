#include "harness/config/settings.hpp"

#include <algorithm>

#include "harness/base/json.hpp"

namespace overlap::inline config {
namespace {

constexpr int kMostRounds = 100000;

bool parse_switch(std::string_view text) {
  const std::string word = normal_spelling(text);
  if (word == "on" || word == "true") return true;
  if (word == "off" || word == "false") return false;
  throw InputError(unknown_word("value", text, {"on", "off"}));
}

std::string parse_path(std::string_view text, const std::string& what) {
  if (text.empty()) throw InputError("the " + what + "'s name is empty");
  if (as_utf8(std::string(text)) != text) throw InputError("the name is not UTF-8 text");
  return std::string(text);
}

}  // namespace

bool Option::is_for(Command command) const {
  return only.empty() || std::ranges::count(only, command) > 0;
}

const std::vector<Option>& options() {
  using Text = std::string_view;
  static const std::vector<Option> kOptions = {
      {"ranks", "-g", "N", "ranks to start (default: every visible GPU, or 2 on the host)",
       [](Settings& to, Text text) {
         to.ranks = static_cast<int>(parse_integer(text, 1, kMostRanks));
       }},
      {"backend", "", "NAME", "auto (default: cuda where there is an NVIDIA driver), cuda or host",
       [](Settings& to, Text text) { to.backend = parse_name<BackendKind>(text); }},
      {"output", "-o", "DIR", "the result folder (default: a new one under results/)",
       [](Settings& to, Text text) { to.output = parse_path(text, "folder"); }},
      {"format", "", "NAME", "table (default), csv, json or markdown",
       [](Settings& to, Text text) { to.format = parse_name<Format>(text); }},
      {"timeout", "", "TIME", "the longest that any one step may take (default 120s)",
       [](Settings& to, Text text) { to.timeout_s = parse_seconds(text); }},
      {"rounds", "", "N", "rounds a case, or auto (default); a verdict needs 10",
       [](Settings& to, Text text) {
         to.method.rounds = normal_spelling(text) == "auto"
                                ? 0
                                : static_cast<int>(parse_integer(text, 1, kMostRounds));
       }},
      {"precision", "", "SHARE", "stop when every interval is this narrow (default 2%)",
       [](Settings& to, Text text) { to.method.precision = parse_fraction(text); }},
      {"budget", "", "TIME", "or when a case has had 10 rounds and this long (default 5s)",
       [](Settings& to, Text text) { to.method.budget_s = parse_seconds(text); }},
      {"fit-link",
       "",
       "TIME",
       "divide sizes and totals by 4 until one collective of the total takes no longer, or off "
       "(default)",
       [](Settings& to, Text text) {
         to.fit_link_us = normal_spelling(text) == "off" ? 0 : parse_short_time(text);
       },
       {Command::run, Command::explain}},
      {"check", "", "on|off", "check outputs after overlapped runs (default on)",
       [](Settings& to, Text text) { to.method.check = parse_switch(text); }},
      {"seed", "", "N", "seeds the order of the arms (default 1)",
       [](Settings& to, Text text) {
         to.method.seed = static_cast<std::uint32_t>(parse_integer(text, 0, UINT32_MAX));
       }},
      {"observe",
       "",
       "on|off",
       "see which kernels ran, in an untimed pass with CUPTI (default: on for explain, and where a "
       "GPU knob is set)",
       [](Settings& to, Text text) { to.method.observe = parse_switch(text); },
       {Command::run, Command::explain}},
      {"timeline", "", "FILE",
       "also write a typical round of each case as a Chrome trace, for Perfetto",
       [](Settings& to, Text text) { to.timeline = parse_path(text, "file"); }},
      {"model",
       "",
       "CSV",
       "the model to replay: a file, or resnet50, bert-large, gpt-block or small",
       [](Settings& to, Text text) { to.model = parse_path(text, "model"); },
       {Command::tune}},
      {"exhaustive",
       "",
       "",
       "give every candidate the finalists' rounds, instead of racing them",
       [](Settings& to, Text text) { to.method.exhaustive = parse_switch(text); },
       {Command::tune}},
  };
  return kOptions;
}

Settings parse_settings(const Entries& entries) {
  Settings settings;
  for (const Option& option : options()) {
    const auto found = entries.find(option.name);
    if (found == entries.end()) continue;
    const Entry& entry = found->second;
    entry.explain_errors([&] { option.set(settings, entry.only_value()); });
  }
  return settings;
}

}  // namespace overlap::inline config
