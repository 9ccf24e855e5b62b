#include "bench/tune/command.hpp"

#include "bench/session/options.hpp"
#include "bench/session/start.hpp"
#include "bench/tune/candidates.hpp"
#include "harness/config/model_file.hpp"

namespace overlap::inline tune {
namespace {

constexpr const char* kExamples = R"(  overlap-bench tune --model resnet50
  overlap-bench tune --model mine.csv --policy horovod --cycle 1ms,5ms
  overlap-bench tune --model llama-8b --policy fsdp2 --param-dtype bf16 \
      -g 8 --max-memory 24G
  overlap-bench tune --model bert-large --env NCCL_ALGO=unset,Tree)";

constexpr double kBudgetSeconds = 120;

/// Nothing unless the user chose one.
std::optional<DataType> chosen_dtype(const std::vector<Sweep>& sweeps) {
  for (const Sweep& sweep : sweeps) {
    if (const auto entry = sweep.axes.find("dtype"); entry != sweep.axes.end())
      return product({*entry}, true).front().dtype;
  }
  return std::nullopt;
}

void add_candidates(const Invocation& invocation, Plan& plan) {
  Settings& settings = plan.settings;
  if (settings.ranks == 1) {
    throw InputError(
        "tune needs 2 or more ranks, since its advice depends on the link. On one GPU, "
        "overlap-bench explain shows what NCCL's kernel does to compute");
  }
  Method& method = settings.method;
  if (!invocation.given.contains("budget"))
    method.budget_s = method.exhaustive || method.rounds > 0 ? 0 : kBudgetSeconds;
  plan.model = read_model(settings.model, chosen_dtype(invocation.sweeps), plan.notes);
  std::vector<Sweep> sweeps = invocation.sweeps;
  if (const DataType stated = gradient_type(plan.model); stated != DataType::fp32) {
    for (Sweep& sweep : sweeps)
      sweep.axes.emplace("dtype", Entry{{name_of(stated)}, settings.model});
  }
  add_to_plan(expand_candidates(sweeps, plan.model, settings), invocation, plan);
}

int start_tune(const Invocation& invocation) {
  for (const Sweep& sweep : invocation.sweeps) product(sweep.axes, true);  // for its complaints
  if (invocation.settings.model.empty())
    throw InputError("tune needs a model: --model FILE.csv, or --model resnet50");
  return start_measuring(invocation, add_candidates);
}

std::vector<Option> tune_options() {
  return measuring_options(
      {setting("ranks"), setting("backend"), setting("output"), setting("format"),
       setting("timeout"), setting("python"),
       setting("rounds", "rounds a finalist, or auto (default); a verdict needs 10"),
       setting("precision"), setting("launches"),
       setting("budget",
               "the most time to spend measuring (default 2m; none with --exhaustive or --rounds)"),
       setting("check"), setting("seed"), setting("timeline"), setting("model"),
       setting("max-memory"), setting("exhaustive")},
      true);
}

}  // namespace

Command tune_command() {
  return {.name = "tune",
          .summary = "What to set: replay a training step, and search the settings",
          .footer = measuring_footer(kExamples),
          .operands = config_operand(),
          .options = tune_options(),
          .run = start_tune};
}

}  // namespace overlap::inline tune
