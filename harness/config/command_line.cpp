#include "harness/config/command_line.hpp"

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <algorithm>

#include "harness/config/config_file.hpp"
#include "harness/config/expand.hpp"
#include "harness/config/settings.hpp"
#include "harness/model/axes.hpp"

namespace overlap::inline config {
namespace {

struct MeasuringCommand {
  Command command;
  const char* summary;
  const char* examples;
};

constexpr MeasuringCommand kMeasuringCommands[] = {
    {Command::run, "How much: sweep kernels and message sizes, alone and overlapped",
     R"(  overlap-bench run configs/quick.toml
  overlap-bench run -g 8 --compute bn-bwd:192x4x112x112:nhwc:fp16 --size 1M..64M
  overlap-bench run --compute gemm:4096x4096x4096:bf16 --collective none --load sm:16
  mpirun -n 16 --bind-to none overlap-bench run sweep.toml -o results/two-boxes)"},
    {Command::explain, "Why: set one case against loads that match its collective",
     R"(  overlap-bench explain --compute bn-bwd:64x256x56x56:nhwc:fp16 --size 32M
  overlap-bench explain configs/quick.toml    (of several cases, the one that suffers most))"},
    {Command::tune, "What to set: replay a backward pass, and search the settings",
     R"(  overlap-bench tune --model resnet50
  overlap-bench tune --model mine.csv --policy horovod --cycle 1ms,5ms --budget 5m
  overlap-bench tune --model bert-large --bucket 8M..256M --max-ctas auto,8 --exhaustive)"}};

constexpr const char* kMeasuringFooter =
    R"(An axis marked LIST takes comma-separated values, and the sweep is their product.
Flags override the config. Sizes use K, M and G as powers of 1024.

Examples:
{}

Exit codes: 0 done, 2 bad input, 3 the run failed.)";

constexpr double kTuningBudgetSeconds = 120;

bool measures(Command command) {
  return std::ranges::count(kMeasuringCommands, command, &MeasuringCommand::command) > 0;
}

void add_setting(CLI::App& command, const Option& option, Entries& into) {
  const std::string flag = "--" + option.name;
  if (option.value_name.empty()) {
    command.add_flag_callback(
        flag, [&into, &option, flag] { into[option.name] = {{"on"}, flag}; }, option.help);
    return;
  }
  command
      .add_option_function<std::string>(
          option.short_flag.empty() ? flag : option.short_flag + "," + flag,
          [&into, &option, flag](const std::string& value) { into[option.name] = {{value}, flag}; },
          option.help)
      ->type_name(option.value_name)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

CLI::Option* add_axis(CLI::App& command, const std::string& short_flag, const std::string& name,
                      const std::string& help, Entries& into) {
  const std::string flag = "--" + name;
  return command
      .add_option_function<std::vector<std::string>>(
          short_flag + flag,
          [&into, name, flag](const std::vector<std::string>& values) {
            into[name] = {values, flag};
          },
          help)
      ->allow_extra_args(false)
      ->type_name("LIST")
      ->group("Axes");
}

/// A setting of `run` that another command has too, with its own help.
void add_shared_setting(CLI::App& command, std::string_view name, const std::string& help,
                        Entries& into) {
  add_setting(command, *std::ranges::find(options(), name, &Option::name), into);
  if (!help.empty()) command.get_option("--" + std::string(name))->description(help);
}

/// What the flags of a command that measures are parsed into.
struct Typed {
  Entries settings;
  Entries axes;
  std::optional<std::string> config;
};

void add_measuring_command(CLI::App& app, const MeasuringCommand& spec, Invocation& result,
                           Typed& typed) {
  const bool replays = spec.command == Command::tune;
  CLI::App& command = *app.add_subcommand(name_of(spec.command), spec.summary);
  command.allow_extras()->footer(fmt::format(kMeasuringFooter, spec.examples));
  command
      .add_option_function<std::string>(
          "CONFIG", [&](const std::string& path) { typed.config = path; },
          "TOML sweeps or a CSV case list")
      ->type_name("");
  for (const Option& option : options()) {
    if (option.is_for(spec.command)) add_setting(command, option, typed.settings);
  }
  command.add_flag("--dry-run", result.dry_run,
                   "list the cases and stop; needs no GPU or launcher");
  command.add_flag("--resume", result.resume, "finish the same command's run in the -o folder");
  for (const Axis& axis : axes()) {
    if (axis.is_for(replays)) add_axis(command, "", axis.name, axis.help, typed.axes);
  }
  if (replays) {
    for (const char* flag : {"--dtype", "--launch", "--progress"})
      command.get_option(flag)->type_name("NAME");
    command.get_option("--env")
        ->type_name("NAME=VALUE")
        ->description("a variable for every candidate; repeat it for more names");
    command.get_option("--budget")
        ->description(
            "the most time to spend measuring (default 2m; none with --exhaustive or --rounds)");
    command.get_option("--rounds")
        ->description("rounds a finalist, or auto (default); a verdict needs 10");
    return;
  }
  command.add_option("--benchmark_filter", result.filter, "run the cases whose names match")
      ->type_name("REGEX");
  command.add_flag("--benchmark_list_tests", result.list_tests, "list the cases' names and stop");
  add_axis(command, "-b,", "minbytes", "the smallest size, as in nccl-tests", typed.axes)
      ->type_name("SIZE");
  add_axis(command, "-e,", "maxbytes", "the largest size", typed.axes)->type_name("SIZE");
  add_axis(command, "-f,", "stepfactor", "the factor between sizes (default 2)", typed.axes)
      ->type_name("N");
}

/// Reads the config, and lays the flags over it.
void resolve(const Typed& typed, Invocation& result) {
  Request request = typed.config ? read_config(*typed.config) : Request{{}, {Sweep{}}};
  parse_settings(request.settings);  // a typo in the file is an error even where a flag hides it
  const Entries settings = overlay(request.settings, typed.settings);
  result.ranks_from_flag = typed.settings.contains("ranks");
  result.observe_given = settings.contains("observe");
  result.settings = parse_settings(settings);
  result.notes = request.notes;
  if (!measures(result.command)) return;
  for (const Option& option : options()) {
    if (!settings.contains(option.name) || option.is_for(result.command)) continue;
    throw InputError(fmt::format("{}: is a setting of {}, not of {}",
                                 settings.at(option.name).origin, name_of(option.only.front()),
                                 name_of(result.command)));
  }
  for (const char* key : {"size", "total", "minbytes", "maxbytes"}) {  // flags override the config
    if (typed.axes.contains(key) && !typed.settings.contains("fit-link"))
      result.settings.fit_link_us = 0;
  }
  for (Sweep& sweep : request.sweeps) sweep.axes = overlay(sweep.axes, typed.axes);
  result.sweeps = std::move(request.sweeps);
  if (result.command != Command::tune) return validate_sweeps(result.sweeps);
  for (const Sweep& sweep : result.sweeps) product(sweep.axes, true);
  Method& method = result.settings.method;
  if (!settings.contains("budget"))
    method.budget_s = method.exhaustive || method.rounds > 0 ? 0 : kTuningBudgetSeconds;
}

void add_command(CLI::App& app, const CommandSpec& spec, Invocation& result, Entries& settings) {
  CLI::App& command = *app.add_subcommand(name_of(spec.command), spec.summary);
  command.allow_extras()->footer(spec.footer);
  if (!spec.paths_name.empty())
    command.add_option(spec.paths_name, result.paths, spec.paths_help)->type_name("");
  for (const FlagSpec& flag : spec.flags) {
    if (!flag.value_name.empty()) {
      add_axis(command, "", flag.name, flag.help, result.flags)
          ->type_name(flag.value_name)
          ->group("Options");
      continue;
    }
    command.add_flag_callback(
        "--" + flag.name, [&] { result.flags[flag.name] = {{"on"}, "--" + flag.name}; }, flag.help);
  }
  for (const FlagSpec& setting : spec.settings)
    add_shared_setting(command, setting.name, setting.help, settings);
}

void require_complete(const Invocation& invocation) {
  if (invocation.resume && invocation.settings.output.empty()) {
    throw InputError("--resume needs the folder to finish: add -o DIR");
  }
  if (invocation.command == Command::tune && invocation.settings.model.empty()) {
    throw InputError("tune needs a model: --model FILE.csv, or --model resnet50");
  }
  if (invocation.settings.format == Format::junit && invocation.command != Command::compare) {
    throw InputError("--format junit is for compare only");
  }
  if (invocation.command == Command::compare && invocation.paths.size() < 2) {
    throw InputError("compare needs a baseline and a new run: overlap-bench compare BASE... NEW");
  }
  if (invocation.command == Command::report && invocation.paths.empty()) {
    throw InputError(
        "report needs a result folder or an nccl-tests log: overlap-bench report DIR...");
  }
}

[[noreturn]] void refuse_argument(const CLI::App& command, const std::string& argument) {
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
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  throw InputError(fmt::format("unknown flag '{}'{} (see overlap-bench {} --help)", flag,
                               did_you_mean(flag, flags), command.get_name()));
}

}  // namespace

Invocation parse_command_line(const std::vector<std::string>& arguments,
                              const std::vector<CommandSpec>& commands) {
  Invocation result;
  Typed typed;
  Entries& settings = typed.settings;

  CLI::App app("Measures how compute and collectives slow each other.", "overlap-bench");
  app.set_version_flag("--version", "overlap-bench " OVERLAP_VERSION);
  app.require_subcommand(1);
  app.get_formatter()->column_width(28);

  for (const MeasuringCommand& spec : kMeasuringCommands)
    add_measuring_command(app, spec, result, typed);

  for (const CommandSpec& spec : commands) add_command(app, spec, result, settings);

  if (arguments.empty()) throw InputError("no command given\n\n" + app.help());
  if (!arguments[0].starts_with('-')) result.command = parse_name<Command>(arguments[0]);
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    result.reply = app.help();
    return result;
  } catch (const CLI::CallForVersion& version) {
    result.reply = std::string(version.what()) + "\n";
    return result;
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + "; see overlap-bench --help");
  }
  for (const CLI::App* command : app.get_subcommands()) {
    for (const std::string& extra : command->remaining()) refuse_argument(*command, extra);
  }

  resolve(typed, result);
  require_complete(result);
  return result;
}

}  // namespace overlap::inline config
