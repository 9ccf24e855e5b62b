#include "bench/tune/command.hpp"

#include "bench/policies/frameworks.hpp"
#include "bench/session/options.hpp"
#include "bench/session/start.hpp"
#include "bench/tune/candidates.hpp"
#include "bench/tune/tuning.hpp"
#include "harness/config/model_file.hpp"

namespace overlap {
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
      return product({*entry}).front().dtype;
  }
  return std::nullopt;
}

/// The framework of the first sweep, which is taken as the user's.
const Framework& first_framework(const std::vector<Sweep>& sweeps) {
  const auto entry = sweeps.front().axes.find("policy");
  return framework_of(entry == sweeps.front().axes.end() ? kDefaultPolicy
                                                         : own_framework(product({*entry})));
}

/// Types that the user left open are those that the job would use, so no paste has to change them.
void read_model_and_types(std::vector<Sweep>& sweeps, Plan& plan) {
  const std::string& file = plan.settings.model;
  const auto assume = [&](const char* axis, DataType type) {
    for (Sweep& sweep : sweeps) sweep.axes.emplace(axis, Entry{{name_of(type)}, file});
  };
  const std::optional<DataType> chosen = chosen_dtype(sweeps);
  plan.model = read_model(file, chosen, plan.notes);
  const DataType stated = gradient_type(plan.model);
  const Framework& framework = first_framework(sweeps);
  if (chosen || stated != DataType::bf16 || !framework.widens_bf16) {
    if (stated != DataType::fp32) assume("dtype", stated);
    return;
  }
  std::vector<std::string> said_already;
  plan.model = read_model(file, DataType::fp32, said_already);
  if (framework.gathers != Gathers::none) assume("param-dtype", stated);
  plan.notes.emplace_back(
      "The model's bf16 gradients are reduced in fp32, as its framework does by default. If your "
      "job reduces them in bf16, give --dtype bf16.");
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
  std::vector<Sweep> sweeps = invocation.sweeps;
  read_model_and_types(sweeps, plan);
  add_to_plan(expand_candidates(sweeps, plan.model, settings), invocation, plan);
}

int start_tune(const Invocation& invocation) {
  require_axes_of(SchemeFamily::policy, invocation.sweeps);
  for (const Sweep& sweep : invocation.sweeps) product(sweep.axes);  // for its complaints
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
               "the time to search for, beyond which finalists only finish their 10 rounds "
               "(default 2m; none with --exhaustive or --rounds)"),
       setting("check"), setting("seed"), setting("timeline"), setting("model"),
       setting("max-memory"), setting("optimizer-bytes"), setting("exhaustive")},
      SchemeFamily::policy);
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

}  // namespace overlap
