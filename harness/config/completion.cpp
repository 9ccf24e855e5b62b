#include "harness/config/completion.hpp"

#include <algorithm>
#include "harness/config/shipped_files.hpp"

namespace overlap {
namespace {

using Words = std::vector<std::string>;

Words with_files(Words words) {
  words.emplace_back(":files");
  return words;
}

Words offers_of(const Command& command, const std::string& previous, const std::string& current) {
  Words flags = {"-h", "--help"};
  for (const Option& option : command.options) {
    const std::string flag = "--" + option.name;
    const bool is_previous =
        previous == flag || (!previous.empty() && previous == option.short_flag);
    if (is_previous && !option.value_name.empty()) {
      const Words values = option.choices ? option.choices() : Words{};
      return option.takes_own_file ? with_files(values) : values;
    }
    flags.push_back(flag);
    if (!option.short_flag.empty()) flags.push_back(option.short_flag);
  }
  if (current.starts_with('-')) return flags;
  return command.operands.is_config ? with_files(shipped_configs()) : Words{};
}

Words offers(const Commands& commands, std::span<const std::string> words) {
  if (words.size() < 2) {
    if (!words.empty() && words[0].starts_with('-')) return {"-h", "--help", "--version"};
    Words names;
    for (const Command& command : commands) names.push_back(command.name);
    return names;
  }
  const auto command = std::ranges::find(commands, words.front(), &Command::name);
  if (command == commands.end()) return {};
  // Bash makes three words of --format=csv.
  const auto before = words.first(words.size() - 1);
  const bool joined = before.back() == "=" && before.size() > 1;
  return offers_of(*command, before[before.size() - (joined ? 2 : 1)], words.back());
}

}  // namespace

std::string completions(const Commands& commands, std::span<const std::string> words) {
  return join(offers(commands, words), "\n") + "\n";
}

}  // namespace overlap
