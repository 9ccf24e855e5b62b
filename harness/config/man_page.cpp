#include "harness/config/man_page.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <sstream>
#include "harness/base/group_by.hpp"

namespace overlap {
namespace {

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
  return ".TP\n.B\n" + line_of(term) + line_of(help);
}

std::string options_of(const Command& command) {
  std::string text;
  for (const std::vector<Option>& group : group_by(command.options, &Option::group)) {
    text += fmt::format(".SS \"{}\"\n", group.front().group());
    for (const Option& option : group) {
      const std::string flags =
          (option.short_flag.empty() ? "--" : option.short_flag + ", --") + option.name;
      text += entry(trim(flags + " " + option.value_name), option.help);
    }
  }
  return text;
}

std::string section_of(const Command& command) {
  std::string name = command.name;
  std::ranges::transform(name, name.begin(),
                         [](char letter) { return static_cast<char>(std::toupper(letter)); });
  std::string section = fmt::format(".SH \"OVERLAP-BENCH {}\"\n{}", name, line_of(command.summary));
  if (!command.operands.name.empty())
    section += entry(command.operands.name, command.operands.help);
  section += entry("-h, --help", "print this command's help") + options_of(command) + ".PP\n.nf\n";
  std::istringstream footer(trim(command.footer));
  for (std::string line; std::getline(footer, line);) section += line_of(line);
  return section + ".fi\n";
}

}  // namespace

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
