#include "harness/config/shell_help.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <sstream>

#include "harness/config/help.hpp"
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
    if (!option.is_listed()) continue;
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

constexpr const char* kEnding = R"(.SH ENVIRONMENT
.TP
.B OVERLAP_BENCH_MPIEXEC
The MPI launcher that starts the ranks, in place of the one found at build time.
.TP
.B LD_LIBRARY_PATH
Chooses other copies of NCCL or cuDNN. The wheel and the bundle put PyTorch's before these.
.TP
.B OVERLAP_BENCH_LIBRARY_PATH
Folders that the wheel and the bundle search even before PyTorch's.
.SH FILES
Below the prefix that the program is installed in:
.TP
.I share/overlap\-bench/configs
Ready sweeps and models. They are found by name from any directory:
.B overlap\-bench run quick
.TP
.I share/doc/overlap\-bench
The manual: method, result files and accuracy.
)";

/// As one line of text, which no leading dot or quote can turn into a request.
std::string line_of(std::string_view text) {
  std::string line = "\\&";
  for (const char letter : text) {
    switch (letter) {
      case '\\': line += "\\e"; break;
      case '-': line += "\\-"; break;
      case '\'': line += "\\(aq"; break;
      default: line += letter;
    }
  }
  return line + "\n";
}

std::string entry(std::string_view term, std::string_view help) {
  Words lines;
  for (const std::string& line : split(help, '\n')) lines.push_back(line_of(line));
  return ".TP\n.B\n" + line_of(term) + join(lines, ".br\n");
}

std::string as_written(const std::string& text) {
  std::string block = ".PP\n.nf\n";
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) block += line_of(line);
  return block + ".fi\n";
}

std::string options_of(const Command& command) {
  std::string text;
  for (const OptionGroup& group : option_groups(command)) {
    text += fmt::format(".SS \"{}\"\n", group.title);
    for (const Option* option : group.options) text += entry(flag_text(*option), option->help);
  }
  return text;
}

std::string section_of(const Command& command) {
  std::string name = command.name;
  std::ranges::transform(name, name.begin(),
                         [](char letter) { return static_cast<char>(std::toupper(letter)); });
  std::string section = fmt::format(".SH \"OVERLAP-BENCH {}\"\n{}", name, line_of(command.summary));
  section += as_written(command.intro);
  if (!command.operands.name.empty())
    section += entry(command.operands.name, command.operands.help);
  return section + entry("-h, --help", "print this command's common flags, or all of them") +
         options_of(command) + as_written(command.footer);
}

}  // namespace

std::string completions(const Commands& commands, std::span<const std::string> words) {
  return join(offers(commands, words), "\n") + "\n";
}

std::string man_page(const Commands& commands) {
  std::string page =
      R"(.TH OVERLAP-BENCH 1 "" "overlap-bench )" OVERLAP_VERSION R"(" "User Commands"
.nh
.ad l
.SH NAME
overlap-bench \- measure how compute and collectives slow each other
.SH SYNOPSIS
.B overlap\-bench
COMMAND [OPTIONS]
.SH DESCRIPTION
)" + line_of(kProgramSummary);
  for (const Command& command : commands) page += entry(command.name, command.summary);
  page += entry("--version", "print the version");
  for (const Command& command : commands) page += section_of(command);
  return page + kEnding;
}

}  // namespace overlap
