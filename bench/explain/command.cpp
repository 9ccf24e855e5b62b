#include "bench/commands/commands.hpp"

#include <algorithm>
#include "bench/explain/layers.hpp"
#include "bench/policies/flags.hpp"
#include "bench/session/start.hpp"
#include "bench/session/step_model.hpp"
#include "harness/config/settings.hpp"

namespace overlap {
namespace {

constexpr const char* kIntro =
    R"(Finds out why a kernel is slower while a collective runs. It replaces the
collective with loads that each use one resource (SMs, memory bandwidth, PCIe or
the CPU), sees which one causes the same slowdown, and then measures the fixes.

Examples:
  Your own kernel, step() in mine.py, beside 32 MiB all-reduces:
    overlap-bench explain --compute py:mine.py:step --size 32M
  A built-in kernel, here batch-norm backward:
    overlap-bench explain --compute bn-bwd:64x256x56x56:nhwc:fp16 --size 32M
  The layer of a model that loses most time:
    overlap-bench explain --model resnet50
  A whole training step:
    overlap-bench explain --model resnet50 --policy ddp)";

void keep_explainable(std::vector<Case>& cases, int ranks) {
  std::erase_if(cases, [](const Case& item) {
    return !item.has_compute() || !item.has_collective() || item.has_load();
  });
  if (cases.empty()) {
    throw InputError(
        "explain needs a case with a kernel, a collective and no load, since it chooses the loads "
        "itself. For a load of your own, use run");
  }
  std::erase_if(cases, [](const Case& item) { return item.is_chain() && item.pieces == 1; });
  if (cases.empty())
    throw InputError("nothing overlaps in an uncut chain, so explain needs --pieces 2 or more");
  if (ranks == 1) {
    std::erase_if(cases, [](const Case& item) {
      return !item.is_chain() && item.collective != CollectiveKind::send_recv;
    });
    if (cases.empty()) {
      throw InputError(
          "explain needs 2 or more ranks for this collective, which launches no kernel on one. "
          "--collective send-recv does");
    }
  }
  if (std::ranges::count(cases, cases.front().env, &Case::env) != std::ssize(cases)) {
    throw InputError("explain takes one value of each env variable; run can sweep them");
  }
}

bool names_policy(const Invocation& invocation) {
  return std::ranges::any_of(invocation.sweeps,
                             [](const Sweep& sweep) { return sweep.axes.contains("policy"); });
}

void add_step(const Invocation& invocation, Plan& plan) {
  const Settings& settings = plan.settings;
  if (settings.model.empty())
    throw InputError("--policy needs a model: --model FILE.csv, or --model resnet50");
  if (settings.ranks == 1)
    throw InputError(
        "a training step needs 2 or more ranks. On one, leave out --policy to explain the layer "
        "that loses most");
  Expansion asked;
  std::vector<Sweep> sweeps =
      sweeps_that_apply(invocation.sweeps, settings.backend, settings.ranks, asked.notes);
  read_model_and_types(sweeps, plan);
  for (const Sweep& sweep : sweeps)
    std::ranges::copy(product(sweep.axes), std::back_inserter(asked.cases));
  if (asked.cases.size() > 1)
    throw InputError(
        "explain takes one training step, so give each setting one value. tune compares several");
  const Case& step = asked.cases.front();
  refuse_idle_flags(sweeps.front().axes, {step.scheme.kind}, settings);
  if (step.current != Case{}.current)
    throw InputError("--current is for tune. Give explain each setting as its own flag");
  if (step.scheme.replicas > 1)
    throw InputError(
        "explain's loads stand in for one communicator, and HSDP has two. Leave out --replicas");
  if (step.parallelism.splits_model())
    throw InputError(
        "explain's loads stand in for one communicator, and this job has several. Explain a part "
        "of it with --chain");
  require_replayable(plan.model, asked.cases);
  add_new_notes(policy_notes(step.scheme.kind, job_of(step, settings.ranks), plan.model),
                asked.notes);
  add_to_plan(asked, invocation, plan);
}

void add_kernels(const Invocation& invocation, Plan& plan) {
  Settings& settings = plan.settings;
  std::vector<Sweep> sweeps = invocation.sweeps;
  if (settings.ranks == 1) {
    for (Sweep& sweep : sweeps) {
      if (!sweep.axes.contains("chain"))
        sweep.axes.try_emplace("collective", Entry{{"send-recv"}, "--collective"});
    }
  }
  if (!settings.model.empty()) {
    if (sweeps.front().axes.contains("chain"))
      throw InputError("give --model or --chain, not both");
    if (settings.seq > 0)
      throw InputError(
          "a Hugging Face model needs --policy here, which takes its --param-dtype too. For its "
          "layers alone, export it to a file first");
    Entries no_axes;
    plan.model = read_job(settings, no_axes, plan.notes);
    for (Sweep& sweep : sweeps) add_layers(plan.model, sweep);
  }
  add_to_plan(expand_sweeps(sweeps, settings.backend, settings.ranks), invocation, plan);
  keep_explainable(plan.cases, settings.ranks);
}

void add_explainable(const Invocation& invocation, Plan& plan) {
  (names_policy(invocation) ? add_step : add_kernels)(invocation, plan);
  if (!invocation.given.contains("observe"))
    plan.settings.method.observe = can_observe_freely(plan);
}

int start_explain(const Invocation& invocation) {
  const bool is_step = names_policy(invocation);
  require_axes_of(is_step ? SchemeFamily::policy : SchemeFamily::release, invocation.sweeps);
  if (!is_step) validate_sweeps(invocation.sweeps);
  return start_measuring(invocation, add_explainable);
}

std::vector<Option> explain_options() {
  std::vector<Option> options = sweep_options(setting("ranks"));
  for (const char* name : {"model", "batch", "seq", "checkpointing"})
    options.push_back(setting(name));
  for (const Axis& axis : axes()) {
    if (axis.is_for(SchemeFamily::release)) continue;
    options.push_back({.name = axis.name,
                       .value_name = "VALUE",
                       .help = axis.help,
                       .choices = axis.choices,
                       .axis = axis.role});
  }
  const auto help_of = [&](const char* name) -> std::string& {
    return std::ranges::find(options, name, &Option::name)->help;
  };
  help_of("policy") = "explain a whole training step of --model, under " + help_of("policy");
  help_of("bucket") = "with --policy: the size of a gradient bucket in bytes, or default";
  help_of("observe") =
      "profile one extra, untimed pass with CUPTI, to see how many SMs NCCL holds (default: on, "
      "but not with --launch live)";
  // Each of these is refused with its reason, or could change nothing here.
  for (const char* name :
       {"load", "pulse", "launches", "current", "replicas", "tp", "sequence-parallel", "ep",
        "capacity", "moe-overlap", "tp-ctas", "ep-ctas"})
    help_of(name).clear();
  help_of("env") =
      "set an environment variable for the ranks, like NCCL_ALGO=Tree. To compare values, use run";
  return options;
}

}  // namespace

Command explain_command() {
  return {.name = "explain",
          .summary = "Why: find what slows a kernel or a step, and try the fixes",
          .intro = kIntro,
          .footer = measuring_footer(),
          .operands = config_operand(),
          .options = explain_options(),
          .common_flags = "compute collective size model ranks python output dry-run verbose",
          .run = start_explain};
}

}  // namespace overlap
