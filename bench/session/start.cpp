#include "bench/session/start.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "bench/results/chrome_trace.hpp"
#include "bench/results/google_benchmark.hpp"
#include "bench/results/reported_run.hpp"
#include "bench/results/result_folder.hpp"
#include "bench/results/summary_table.hpp"
#include "bench/session/dry_run.hpp"
#include "bench/session/user_kernels.hpp"
#include "bench/session/variable_warnings.hpp"
#include "harness/cases/axes.hpp"
#include "harness/output/console.hpp"
#include "harness/ranks/launcher.hpp"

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
    option.help =
        "the type that gradients are reduced in: fp32, fp16 or bf16 (default: the model's, or "
        "fp32); a list only for fsdp2";
  else if (axis.name == "policy")
    option.help += "\nall: every one that does not shard the weights";
  else if (axis.name == "accumulate" || axis.name == "tp" || axis.name == "ep")
    option.value_name = "N";
  else if (axis.name == "capacity")
    option.value_name = "FACTOR";
  else if (axis.name == "ds-config")
    option.value_name = "FILE";
  else if (searches && axis.is_shared() && axis.type != ValueType::variables &&
           axis.name != "replicas")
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

void list_cases(const Plan& plan, bool names_only) {
  if (!names_only) return print_report(dry_run_report({plan}), plan.settings.format, plan.screen);
  for (const Case& item : plan.cases) print_result(case_name(item) + "\n");
  std::ranges::for_each(plan.notes, print_notice);
}

void say_how_to_resume(const Invocation& invocation, const Plan& plan) {
  const ReportedRun saved = read_run(plan.settings.output);
  const std::string command = resuming_command(invocation, plan.settings.output);
  if (saved.lacks_remedies())
    return print_notice("the causes are saved. To measure the remedies: " + command);
  const std::size_t finished = count_finished(saved.summaries);
  if (!is_unfinished(saved.manifest, finished)) return;
  const std::size_t begun = saved.summaries.size() - finished;
  print_notice(fmt::format("cases saved: {} of {}{}. To measure the rest: {}", finished,
                           saved.manifest.cases.size(),
                           begun == 0 ? "" : fmt::format(", and {} more in part", begun), command));
}

}  // namespace

Operands config_operand() {
  return {"CONFIG",
          "flags saved in a TOML file, a CSV file with one case a row, or the name of a config "
          "that comes with the tool, like quick. Flags override it",
          true};
}

std::string measuring_footer() {
  return R"(A LIST has commas between its values, and every combination is measured. Each
combination is a case, and a round is one measurement of it. A list for a
setting also gets that setting's default, as the value to beat; a single value
just fixes it. In sizes, K, M and G are KiB, MiB and GiB. An SM is one of a
GPU's streaming multiprocessors, which kernels and NCCL have to share.

Exit codes: 0 done, 2 bad input, 3 the run failed.)";
}

std::vector<Option> measuring_options(std::vector<Option> settings, SchemeFamily family) {
  settings.push_back({"dry-run", "", "list the cases, estimate the time, and stop; needs no GPU"});
  settings.push_back(
      {"resume", "", "continue an interrupted run: repeat its command, with its folder as -o"});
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
                  size_flag("-b", "minbytes", "SIZE", "the smallest --size"),
                  size_flag("-e", "maxbytes", "SIZE", "the largest --size"),
                  size_flag("-f", "stepfactor", "N", "the factor between sizes (default 2)")});
  return options;
}

Plan plan_for(const Invocation& invocation) {
  Plan plan{.command = invocation.command->name,
            .command_line = invocation.command_line,
            .settings = invocation.settings,
            .resume = invocation.flags.contains("resume"),
            .notes = invocation.notes,
            .screen = invocation.screen};
  plan.live_progress = isatty(STDERR_FILENO) != 0 && environment_value("TERM") != "dumb";
  if (plan.resume && plan.settings.output.empty())
    throw InputError("--resume needs the folder to finish: add -o DIR");
  plan.settings.backend = choose_backend(plan.settings.backend);
  return plan;
}

std::string resuming_command(const Invocation& invocation, const std::string& folder) {
  return invocation.command_line + (invocation.flags.contains("resume") ? "" : " --resume") +
         (invocation.settings.output.empty() ? " -o " + shell_word(folder) : "");
}

void add_to_plan(const Expansion& expansion, const Invocation& invocation, Plan& plan) {
  refuse_secrets(
      {.cases = expansion.cases});  // the command is saved with those that it filters out
  const auto filter = invocation.flags.find("benchmark_filter");
  plan.cases = filter_cases(expansion.cases,
                            filter == invocation.flags.end() ? "" : filter->second.only_value());
  plan.notes.insert(plan.notes.end(), expansion.notes.begin(), expansion.notes.end());
}

bool can_observe_freely(const Plan& plan) {
  return plan.settings.backend == BackendKind::cuda &&
         std::ranges::count(plan.cases, LaunchMode::live, &Case::launch) == 0;
}

int start_measuring(const Invocation& invocation, void (*add_cases)(const Invocation&, Plan&),
                    const Gate& gate) {
  Plan plan = plan_for(invocation);
  Settings& settings = plan.settings;
  const bool only_listing = only_lists(invocation);
  const bool leads = launcher_placement().value_or(Placement{}).rank == 0;
  if (settings.output.empty()) settings.output = default_folder_name(settings.backend);
  if (leads && !only_listing) require_usable_folder(settings.output, plan.resume);
  if (leads && !settings.timeline.empty()) require_trace_path(settings.timeline, settings.output);
  choose_ranks(invocation, plan);
  add_cases(invocation, plan);
  refuse_secrets(plan);
  find_kernel_files(invocation, plan);
  if (only_listing) {
    if (settings.fit_link_us > 0)
      plan.notes.emplace_back("On a slow link, fit-link will make these sizes smaller.");
    settings.output = invocation.settings.output;  // a real run would draw another default name
    if (leads) list_cases(plan, invocation.flags.contains("benchmark_list_tests"));
    return kExitDone;
  }

  if (leads) {
    for (const std::string& note : plan.notes) print_notice(note);
    warn_of_variables(plan);
  }
  const auto [exit_code, was_stopped, report, reached_all] = start_workers(plan, gate);
  const bool saved =
      exit_code != kExitBadInput && exists(std::filesystem::path(settings.output) / kManifestFile);
  if (saved) print_notice("results are in " + settings.output);
  if (!gate.has_verdict()) print_result(report);
  if (saved && exit_code == kExitRunFailed) say_how_to_resume(invocation, plan);
  return reached_all ? gate.conclude(settings.output, exit_code) : exit_code;
}

}  // namespace overlap
