#include "harness/config/command_line.hpp"

#include <fmt/format.h>
#include <CLI/CLI.hpp>
#include <algorithm>
#include "harness/config/config_file.hpp"
#include "harness/config/help.hpp"
#include "harness/config/shell_help.hpp"

namespace overlap {
namespace {

struct Typed {
  Entries flags;
  Entries settings;
  Entries axes;
  std::vector<std::string> operands;
};

void add_option(CLI::App& command, const Option& option, Typed& typed) {
  const std::string flag = "--" + option.name;
  const auto keep = [&typed, &option, flag](const std::vector<std::string>& values) {
    if (!values.empty() && values.front().starts_with("--"))
      throw InputError(fmt::format("{} needs a value before {}", flag, values.front()));
    (option.axis ? typed.axes : typed.flags)[option.name] = {values, flag};
    if (option.set != nullptr) typed.settings[option.name] = {values, flag};
  };
  if (option.value_name.empty()) {
    command.add_flag_callback(flag, [keep] { keep({"on"}); });
    return;
  }
  const std::string names = option.short_flag.empty() ? flag : option.short_flag + "," + flag;
  CLI::Option* const added =
      option.repeats ? command.add_option_function<std::vector<std::string>>(names, keep)
                           ->allow_extra_args(option.value_name.ends_with("..."))
                     : command
                           .add_option_function<std::string>(
                               names, [keep](const std::string& value) { keep({value}); })
                           ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  added->type_name(option.value_name.substr(0, option.value_name.find("...")));
}

void add_command(CLI::App& app, const Command& command, Typed& typed) {
  CLI::App& added = *app.add_subcommand(command.name)->allow_extras();
  const Operands& operands = command.operands;
  if (operands.is_config) {
    const auto keep = [&typed](const std::string& path) { typed.operands = {path}; };
    added.add_option_function<std::string>(operands.name, keep);
  } else if (!operands.name.empty()) {
    added.add_option(operands.name, typed.operands);
  }
  for (const Option& option : command.options) add_option(added, option, typed);
}

const Command& command_named(const std::string& word, const Commands& commands) {
  std::vector<std::string> valid;
  for (const Command& command : commands) {
    if (command.name == normal_spelling(word)) return command;
    valid.push_back(command.name);
  }
  throw InputError(unknown_word("command", word, valid));
}

/// A config may hold a setting that its command has no flag for.
void refuse_foreign_settings(const Invocation& invocation, const Commands& commands) {
  for (const auto& [name, entry] : invocation.given) {
    const auto takes_it = [&key = name](const Command& command) {
      return std::ranges::count(command.options, key, &Option::name) > 0;
    };
    if (takes_it(*invocation.command)) continue;
    std::vector<std::string> owners;
    for (const Command& command : commands) {
      if (command.operands.is_config && takes_it(command)) owners.push_back(command.name);
    }
    throw InputError(fmt::format("{}: is a setting of {}, not of {}", entry.origin,
                                 join(owners, " and "), invocation.command->name));
  }
}

/// Reads the config, and lays the flags over it.
void resolve(const Typed& typed, Invocation& result) {
  const bool has_config = result.command->operands.is_config && !typed.operands.empty();
  Request request = has_config ? read_config(typed.operands.front()) : Request{{}, {Sweep{}}};
  parse_settings(request.settings);  // a typo in the file is an error even where a flag hides it
  result.paths = typed.operands;
  result.flags = typed.flags;
  result.given = overlay(request.settings, typed.settings);
  result.settings = parse_settings(result.given);
  result.notes = request.notes;
  for (const char* key : {"size", "total", "minbytes", "maxbytes"}) {  // flags override the config
    if (typed.axes.contains(key) && !typed.settings.contains("fit-link"))
      result.settings.fit_link_us = 0;
  }
  for (Sweep& sweep : request.sweeps) sweep.axes = overlay(sweep.axes, typed.axes);
  result.sweeps = std::move(request.sweeps);
}

std::vector<std::string> listed_flags(const Command& command) {
  std::vector<std::string> flags = {"--help"};
  for (const Option& option : command.options) {
    if (option.is_listed()) flags.push_back("--" + option.name);
  }
  return flags;
}

/// The commands that have this very flag, or else the flag that it may be a slip for.
std::string hint_for(const std::string& flag, const Command& command, const Commands& commands) {
  std::vector<std::string> owners;
  for (const Command& other : commands) {
    if (std::ranges::count(listed_flags(other), flag) > 0) owners.push_back(other.name);
  }
  return owners.empty() ? did_you_mean(flag, listed_flags(command))
                        : "; it is a flag of " + all_of_text(owners);
}

[[noreturn]] void refuse_argument(const std::string& argument, const Command& command,
                                  const Commands& commands) {
  const std::string flag = argument.substr(0, argument.find('='));
  if (flag == "--benchmark_min_time" || flag == "--benchmark_min_warmup_time" ||
      flag == "--benchmark_repetitions" || flag == "--benchmark_enable_random_interleaving") {
    throw InputError(flag +
                     " is refused: Google Benchmark decides counts and order in each "
                     "process, which would hang the ranks; use --rounds or --budget");
  }
  if (flag.starts_with("--benchmark_out") || flag == "--benchmark_format") {
    throw InputError(flag + " is not supported: every run writes benchmark.json to its -o folder");
  }
  if (!flag.starts_with('-')) {
    throw InputError(
        fmt::format("unexpected argument '{}'; separate list values with commas", argument));
  }
  if (flag == "--pp" || flag.starts_with("--pipeline")) {
    throw InputError(
        flag +
        ": pipeline parallelism is not replayed. Give --model the layers of one stage, or profile "
        "the real job and read that with overlap-bench trace");
  }
  throw InputError(fmt::format("unknown flag '{}'{} (see overlap-bench {} --help)", flag,
                               hint_for(flag, command, commands), command.name));
}

std::string help_for(const CLI::App& app, const std::vector<std::string>& arguments,
                     const Commands& commands) {
  if (app.get_subcommands().empty()) return program_help(commands);
  return command_help(
      command_named(app.get_subcommands().front()->get_name(), commands),
      std::ranges::count(arguments, "--help") > 0 ? HelpLength::full : HelpLength::brief);
}

}  // namespace

Invocation parse_command_line(const std::vector<std::string>& arguments, const Commands& commands) {
  if (arguments == std::vector<std::string>{"--man-page"}) return {.reply = man_page(commands)};
  if (!arguments.empty() && arguments[0] == "--complete")
    return {.reply = completions(commands, std::span(arguments).subspan(1))};

  Typed typed;
  CLI::App app(kProgramSummary, "overlap-bench");
  app.set_version_flag("--version", "overlap-bench " OVERLAP_VERSION);
  app.require_subcommand(1);
  for (const Command& command : commands) add_command(app, command, typed);

  if (arguments.empty()) throw InputError("no command given\n\n" + program_help(commands));
  if (!arguments[0].starts_with('-')) command_named(arguments[0], commands);
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    return {.reply = help_for(app, arguments, commands)};
  } catch (const CLI::CallForVersion& version) {
    return {.reply = std::string(version.what()) + "\n"};
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + "; see overlap-bench --help");
  }
  const CLI::App& chosen = *app.get_subcommands().front();
  Invocation result{.command = &command_named(chosen.get_name(), commands),
                    .command_line = "overlap-bench"};
  for (const std::string& extra : chosen.remaining())
    refuse_argument(extra, *result.command, commands);
  for (const std::string& argument : arguments) result.command_line += " " + shell_word(argument);
  resolve(typed, result);
  result.screen = {screen_columns(), result.flags.contains("verbose")};
  refuse_foreign_settings(result, commands);
  if (!result.settings.rank_counts.empty() && !result.command->sweeps_ranks)
    throw InputError(fmt::format("{}: {} takes one number of ranks, not a list",
                                 result.given.at("ranks").origin, result.command->name));
  if (result.settings.format == Format::junit && !result.command->writes_junit &&
      !result.flags.contains("baseline"))
    throw InputError("--format junit is for compare only, and for run with --baseline");
  return result;
}

}  // namespace overlap
