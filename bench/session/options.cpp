#include "bench/session/options.hpp"

#include <fmt/format.h>
#include "harness/config/settings.hpp"

namespace overlap {
namespace {

Option option_of(const Axis& axis, SchemeFamily family) {
  const bool searches = family == SchemeFamily::policy;
  Option option{.name = axis.name,
                .value_name = "LIST",
                .help = axis.help,
                .choices = axis.choices,
                .axis = axis.role};
  if (searches && axis.name == "dtype")
    option.help += "; several only for fsdp2";
  else if (searches && axis.is_shared() && axis.type != ValueType::variables)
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

std::vector<Option> measuring_options(std::vector<Option> settings, SchemeFamily family) {
  settings.push_back({"dry-run", "", "list the cases and stop; needs no GPU or launcher"});
  settings.push_back({"resume", "", "finish the same command's run in the -o folder"});
  for (const Axis& axis : axes()) {
    if (axis.is_for(family)) settings.push_back(option_of(axis, family));
  }
  return settings;
}

void require_axes_of(SchemeFamily family, const std::vector<Sweep>& sweeps) {
  for (const Sweep& sweep : sweeps) {
    for (const auto& [name, entry] : sweep.axes) {
      const Axis* const axis = find_axis(name);  // null for nccl-tests' spellings of a size
      if ((axis != nullptr ? axis : find_axis("size"))->is_for(family)) continue;
      throw InputError(
          entry.origin +
          (family == SchemeFamily::policy
               ? ": is an axis of one kernel's case, not of a training step"
               : ": is an axis of a training step, which tune and explain --policy take"));
    }
  }
}

std::vector<Option> sweep_options(const Option& ranks) {
  std::vector<Option> options = {ranks};
  for (const char* name :
       {"backend", "output", "format", "timeout", "python", "rounds", "precision", "budget",
        "launches", "fit-link", "check", "seed", "observe", "timeline"})
    options.push_back(setting(name));
  options = measuring_options(std::move(options), SchemeFamily::release);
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
