#include "bench/explain/command.hpp"

#include <algorithm>
#include "bench/explain/layers.hpp"
#include "bench/session/options.hpp"
#include "bench/session/start.hpp"
#include "harness/config/model_file.hpp"
#include "harness/config/settings.hpp"

namespace overlap {
namespace {

constexpr const char* kExamples =
    R"(  overlap-bench explain --compute bn-bwd:64x256x56x56:nhwc:fp16 --size 32M
  overlap-bench explain quick     (of several cases, the one that suffers most)
  overlap-bench explain --model resnet50     (the layer that loses most))";

void keep_explainable(std::vector<Case>& cases, int ranks) {
  std::erase_if(cases, [](const Case& item) {
    return !item.has_compute() || !item.has_collective() || item.has_load();
  });
  if (cases.empty()) {
    throw InputError(
        "explain needs a case with a kernel, a collective and no load, since it chooses the loads "
        "itself. For a load of your own, use run");
  }
  if (ranks == 1) {
    std::erase_if(cases,
                  [](const Case& item) { return item.collective != CollectiveKind::send_recv; });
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

void add_explainable(const Invocation& invocation, Plan& plan) {
  Settings& settings = plan.settings;
  std::vector<Sweep> sweeps = invocation.sweeps;
  if (settings.ranks == 1) {
    for (Sweep& sweep : sweeps)
      sweep.axes.try_emplace("collective", Entry{{"send-recv"}, "--collective"});
  }
  if (!settings.model.empty()) {
    plan.model = read_model(settings.model, std::nullopt, plan.notes);
    for (Sweep& sweep : sweeps) add_layers(plan.model, sweep);
  }
  add_to_plan(expand_sweeps(sweeps, settings.backend, settings.ranks), invocation, plan);
  keep_explainable(plan.cases, settings.ranks);
  if (!invocation.given.contains("observe")) settings.method.observe = can_observe_freely(plan);
}

int start_explain(const Invocation& invocation) {
  require_axes_of(SchemeFamily::release, invocation.sweeps);
  validate_sweeps(invocation.sweeps);
  return start_measuring(invocation, add_explainable);
}

std::vector<Option> explain_options() {
  std::vector<Option> options = sweep_options(setting("ranks"));
  std::ranges::find(options, "observe", &Option::name)->help =
      "see which kernels ran, in an untimed pass with CUPTI (default: on, but not with --launch "
      "live)";
  options.push_back(
      setting("model", "explain the layer that loses most: a CSV, or a shipped model's name"));
  return options;
}

}  // namespace

Command explain_command() {
  return {.name = "explain",
          .summary = "Why: find what slows a kernel, and try the remedies",
          .footer = measuring_footer(kExamples),
          .operands = config_operand(),
          .options = explain_options(),
          .run = start_explain};
}

}  // namespace overlap
