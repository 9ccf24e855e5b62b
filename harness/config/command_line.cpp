#include "harness/config/command_line.hpp"

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <algorithm>

#include "harness/config/config_file.hpp"
#include "harness/config/expand.hpp"
#include "harness/config/settings.hpp"
#include "harness/core/axes.hpp"

namespace overlap {
namespace {

constexpr const char* kRunExamples =
    R"(Every axis takes a comma-separated list, and the sweep is their product.
Flags override the config. Sizes use K, M and G as powers of 1024.

Examples:
  overlap-bench run configs/quick.toml
  overlap-bench run -g 8 --compute bn-bwd:192x4x112x112:nhwc:fp16 --size 1M..64M
  overlap-bench run --compute gemm:4096x4096x4096:bf16 --collective none --load sm:16
  mpirun -n 16 --bind-to none overlap-bench run sweep.toml -o results/two-boxes

Exit codes: 0 done, 2 bad input, 3 the run failed.)";

void add_setting(CLI::App& command, const Option& option, Entries& into) {
  const std::string flag = "--" + option.name;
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

std::vector<std::size_t> parse_metrics(const Entry& entry) {
  std::vector<std::string> valid;
  for (const Metric& metric : kMetrics) valid.emplace_back(metric.name);
  std::vector<std::size_t> metrics;
  for (const std::string& name : split(join(entry.values, ","), ',')) {
    const auto found = std::ranges::find(valid, normal_spelling(name), normal_spelling);
    if (found == valid.end()) throw InputError(unknown_word("metric", name, valid));
    const auto position = static_cast<std::size_t>(found - valid.begin());
    if (std::ranges::count(metrics, position) == 0) metrics.push_back(position);
  }
  return metrics;
}

void add_reading_commands(CLI::App& app, Invocation& result, Entries& settings) {
  CLI::App& compare =
      *app.add_subcommand("compare", "Gate a CI job: is the last folder slower than the others?");
  compare.allow_extras()->footer(
      "Exit codes: 0 passed, 1 a case is slower, missing or failed, 2 bad input.");
  compare.add_option("FOLDERS", result.paths, "one or more baselines, then the new run")
      ->type_name("");
  compare
      .add_option_function<std::vector<std::string>>(
          "--metric",
          [&](const std::vector<std::string>& values) {
            const Entry entry{values, "--metric"};
            result.gate.metrics = entry.explain_errors([&] { return parse_metrics(entry); });
          },
          "what to gate on (default overlap_us,comm_us,compute_slowdown)")
      ->allow_extra_args(false)
      ->type_name("LIST");
  compare
      .add_option_function<std::string>(
          "--fail-above",
          [&](const std::string& value) {
            result.gate.threshold =
                Entry{{}, "--fail-above"}.explain_errors([&] { return parse_fraction(value); });
          },
          "the change that counts (default 5%)")
      ->type_name("SHARE");
  compare.add_flag("--fail-inconclusive", result.gate.fail_inconclusive,
                   "fail too where noise hides the answer");
  add_shared_setting(compare, "format", "table (default), markdown, json, junit or csv", settings);

  CLI::App& report = *app.add_subcommand("report", "Show result folders, and write report.html");
  report.allow_extras()
      ->add_option("FOLDERS", result.paths, "several share the charts")
      ->type_name("");
  add_shared_setting(report, "output", "the page (default: in the folder, or for several, here)",
                     settings);
  add_shared_setting(report, "format", "", settings);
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
  if (invocation.settings.format == Format::junit && invocation.command != Command::compare) {
    throw InputError("--format junit is for compare only");
  }
  if (invocation.command == Command::compare && invocation.paths.size() < 2) {
    throw InputError("compare needs a baseline and a new run: overlap-bench compare BASE... NEW");
  }
  if (invocation.command == Command::report && invocation.paths.empty()) {
    throw InputError("report needs a result folder: overlap-bench report DIR...");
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
  throw InputError(fmt::format("unknown flag '{}'; did you mean '{}'? See overlap-bench {} --help",
                               flag, nearest_spelling(flag, flags), command.get_name()));
}

}  // namespace

Invocation parse_command_line(const std::vector<std::string>& arguments,
                              const std::vector<CommandSpec>& commands) {
  Invocation result;
  Entries settings;
  Entries axis_flags;
  std::string config;

  CLI::App app("Measures how compute and collectives slow each other.", "overlap-bench");
  app.set_version_flag("--version", "overlap-bench " OVERLAP_VERSION);
  app.require_subcommand(1);
  app.get_formatter()->column_width(28);

  CLI::App& run =
      *app.add_subcommand("run", "Sweep kernels and message sizes, alone and overlapped");
  run.allow_extras()->footer(kRunExamples);
  const CLI::Option* config_given =
      run.add_option("CONFIG", config, "TOML sweeps or a CSV case list")->type_name("");
  for (const Option& option : options()) add_setting(run, option, settings);
  run.add_flag("--dry-run", result.dry_run, "list the cases and stop; needs no GPU or launcher");
  run.add_flag("--resume", result.resume, "finish the same command's sweep in the -o folder");
  run.add_option("--benchmark_filter", result.filter, "run the cases whose names match")
      ->type_name("REGEX");
  run.add_flag("--benchmark_list_tests", result.list_tests, "list the cases' names and stop");
  for (const Axis& axis : axes()) add_axis(run, "", axis.name, axis.help, axis_flags);
  add_axis(run, "-b,", "minbytes", "the smallest size, as in nccl-tests", axis_flags)
      ->type_name("SIZE");
  add_axis(run, "-e,", "maxbytes", "the largest size", axis_flags)->type_name("SIZE");
  add_axis(run, "-f,", "stepfactor", "the factor between sizes (default 2)", axis_flags)
      ->type_name("N");

  CLI::App& doctor = *app.add_subcommand("doctor", "Check that this box is fit to measure on");
  doctor.allow_extras()->footer("Exit codes: 0 no check failed, 2 bad input, 3 a check failed.");
  for (const char* name : {"ranks", "backend", "format", "timeout"})
    add_shared_setting(doctor, name, "", settings);
  for (const CommandSpec& spec : commands) add_command(app, spec, result, settings);
  add_reading_commands(app, result, settings);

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

  Request request = config_given->count() > 0 ? read_config(config) : Request{{}, {Sweep{}}};
  parse_settings(request.settings);  // a typo in the file is an error even where a flag hides it
  result.ranks_from_flag = settings.contains("ranks");
  result.settings = parse_settings(overlay(request.settings, settings));
  for (Sweep& sweep : request.sweeps) sweep.axes = overlay(sweep.axes, axis_flags);
  validate_sweeps(request.sweeps);
  result.sweeps = std::move(request.sweeps);
  require_complete(result);
  return result;
}

}  // namespace overlap
