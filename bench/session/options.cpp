#include "bench/session/options.hpp"

#include <fmt/format.h>
#include "harness/config/settings.hpp"

namespace overlap {
namespace {

Option option_of(const Axis& axis, bool replays) {
  Option option{.name = axis.name,
                .value_name = "LIST",
                .help = axis.help,
                .choices = axis.choices,
                .axis = axis.role};
  if (replays && axis.name == "dtype")
    option.help += "; several only for fsdp2";
  else if (replays && axis.is_shared() && axis.type != ValueType::variables)
    option.value_name = "NAME";
  return option;
}

Option size_flag(const char* short_flag, const char* name, const char* value, const char* help) {
  return {.name = name,
          .value_name = value,
          .help = help,
          .short_flag = short_flag,
          .axis = find_axis("size")->role};
}

}  // namespace

std::string measuring_footer(std::string_view examples) {
  return fmt::format(
      R"(A LIST is comma-separated, and the sweep is the product of the lists.
A setting's default joins its list; a single value pins the setting.
Flags override the config. Sizes use K, M and G as powers of 1024.

Examples:
{}

Exit codes: 0 done, 2 bad input, 3 the run failed.)",
      examples);
}

std::vector<Option> measuring_options(std::vector<Option> settings, bool replays) {
  settings.push_back({"dry-run", "", "list the cases and stop; needs no GPU or launcher"});
  settings.push_back({"resume", "", "finish the same command's run in the -o folder"});
  for (const Axis& axis : axes()) {
    if (axis.is_for(replays)) settings.push_back(option_of(axis, replays));
  }
  return settings;
}

std::vector<Option> sweep_options(const Option& ranks) {
  std::vector<Option> options = {ranks};
  for (const char* name :
       {"backend", "output", "format", "timeout", "python", "rounds", "precision", "budget",
        "launches", "fit-link", "check", "seed", "observe", "timeline"})
    options.push_back(setting(name));
  options = measuring_options(std::move(options), false);
  options.insert(options.end(),
                 {{.name = "benchmark_filter",
                   .value_name = "REGEX",
                   .help = "run the cases whose names match",
                   .repeats = false},
                  {"benchmark_list_tests", "", "list the cases' names and stop"},
                  size_flag("-b", "minbytes", "SIZE", "the smallest size, as in nccl-tests"),
                  size_flag("-e", "maxbytes", "SIZE", "the largest size"),
                  size_flag("-f", "stepfactor", "N", "the factor between sizes (default 2)")});
  return options;
}

}  // namespace overlap
