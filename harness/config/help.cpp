#include "harness/config/help.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <utility>

#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

struct Topic {
  const char* title;
  std::string_view flags;
};

// In the order of the help. A flag that is in none is listed under "Other flags".
constexpr Topic kTopics[] = {
    {"What to measure",
     "compute collective size total calls chain pieces imbalance release dtype cache skew load "
     "pulse"},
    {"A training job",
     "model batch seq checkpointing policy accumulate sync param-dtype current max-memory "
     "optimizer-bytes"},
    {"Gradient buckets (DDP, Megatron, ZeRO)", "bucket first-bucket compress update"},
    {"FSDP2 and HSDP", "group prefetch reshard replicas"},
    {"DeepSpeed ZeRO-3", "ds-config prefetch-bucket persistence reuse-distance max-live"},
    {"Megatron", "tp sequence-parallel ep capacity moe-overlap tp-ctas ep-ctas"},
    {"Settings of NCCL, CUDA and the kernel",
     "max-ctas min-ctas env priority buffers cta-policy in-place sm-carveout bn-mode order launch"},
    {"More about the link and the kernels", "nominal profile"},
    {"A CI gate", "baseline fail-above fail-inconclusive metric"},
    {"Where it runs", "ranks backend python timeout"},
    {"Output", "output format verbose timeline dry-run resume"},
    {"How long and how carefully it measures",
     "budget rounds precision launches exhaustive fit-link check seed observe"},
    {"As in nccl-tests and Google Benchmark",
     "minbytes maxbytes stepfactor benchmark_filter benchmark_list_tests"},
    {"Older frameworks, and rarely needed", "cycle credit bandwidth path progress"}};

constexpr const char* kJobs = R"(
Where to start:
  A first look at this box, in about a minute:
    overlap-bench run quick
  My own kernel is slow while NCCL runs:
    overlap-bench explain --compute py:mine.py:step --size 32M
  Which FSDP2 settings suit my Hugging Face Trainer job?
    overlap-bench tune --model meta-llama/Llama-3.1-8B --batch 1 --seq 4096 \
        --accumulate 8 --policy trainer-fsdp2 --param-dtype bf16
  Does it pay to overlap a tensor-parallel all-gather with its GEMM?
    overlap-bench run --chain all-gather:128M+gemm:8192x7168x8192:bf16 \
        --dtype bf16
  Fail a CI job if this box gets slower:
    overlap-bench run ci -o base            (once, to record the baseline)
    overlap-bench run ci --baseline base
  Where does the time go in my job's profile?
    overlap-bench trace traces/

overlap-bench COMMAND -h shows a command's examples and common flags, and
COMMAND --help all its flags. overlap-bench --version prints the version.
)";

/// Fits 80 columns. Each line of `help` after its first is an item of a list.
std::string term_lines(std::string_view term, const std::string& help, std::size_t indent = 26) {
  constexpr std::size_t kWidth = 80;
  std::string text;
  std::string margin = fmt::format("  {:<{}}", term, indent - 2);
  if (term.size() + 4 > indent) text = fmt::format("  {}\n", term);
  if (!text.empty()) margin.assign(indent, ' ');
  std::size_t hang = 0;
  for (const std::string& paragraph : split(help, '\n')) {
    for (const std::string& line : wrap(paragraph, kWidth - indent - hang))
      text += std::exchange(margin, std::string(indent + hang, ' ')) + line + "\n";
    margin.assign(indent, ' ');
    hang = 2;
  }
  return text;
}

std::string group_text(const OptionGroup& group) {
  std::string text = "\n" + group.title + ":\n";
  for (const Option* option : group.options) text += term_lines(flag_text(*option), option->help);
  return text;
}

}  // namespace

std::vector<OptionGroup> option_groups(const Command& command) {
  std::vector<const Option*> left;
  for (const Option& option : command.options) {
    if (option.is_listed()) left.push_back(&option);
  }
  std::vector<OptionGroup> groups;
  const auto take = [&](const char* title, std::string_view flags) {
    OptionGroup group{title, {}};
    for (const std::string& name : split(flags, ' ')) {
      const auto found = std::ranges::find(left, name, &Option::name);
      if (found == left.end()) continue;
      group.options.push_back(*found);
      left.erase(found);
    }
    if (!group.options.empty()) groups.push_back(std::move(group));
  };
  if (command.common_flags.empty()) return {{"Flags", left}};
  take("Common flags", command.common_flags);
  for (const Topic& topic : kTopics) take(topic.title, topic.flags);
  if (!left.empty()) groups.push_back({"Other flags", left});
  return groups;
}

std::string flag_text(const Option& option) {
  return trim(fmt::format("{}--{} {}", option.short_flag.empty() ? "" : option.short_flag + ", ",
                          option.name, option.value_name));
}

std::string program_help(const Commands& commands) {
  std::string text = fmt::format("{}\n\nUsage: overlap-bench COMMAND [FLAGS]\n", kProgramSummary);
  for (const Commands& group : group_by(commands, &Command::purpose)) {
    text += "\n" + group.front().purpose + ":\n";
    for (const Command& command : group) text += term_lines(command.name, command.summary, 11);
  }
  return text + kJobs;
}

std::string command_help(const Command& command, HelpLength length) {
  const Operands& operands = command.operands;
  std::string text = fmt::format("{}.\n\nUsage: overlap-bench {} ", command.summary, command.name);
  if (operands.name.empty()) {
    text += "[FLAGS]\n";
  } else {
    text += operands.is_config ? "[" + operands.name + "]" : operands.name;
    text += " [FLAGS]\n" + term_lines(operands.name, operands.help, operands.name.size() + 4);
  }
  text += "\n" + command.intro + "\n";
  const std::vector<OptionGroup> groups = option_groups(command);
  if (length == HelpLength::brief && groups.size() > 1) {
    return fmt::format("{}{}\noverlap-bench {} --help lists every flag.\n", text,
                       group_text(groups.front()), command.name);
  }
  for (const OptionGroup& group : groups) text += group_text(group);
  text += term_lines("-h, --help", "-h shows the common flags, and --help all of them");
  return text + "\n" + command.footer + "\n";
}

}  // namespace overlap
