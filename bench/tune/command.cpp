#include "bench/commands/commands.hpp"

#include "bench/session/start.hpp"
#include "bench/session/step_model.hpp"
#include "bench/tune/candidates.hpp"
#include "bench/tune/split_search.hpp"
#include "bench/tune/tuning.hpp"

namespace overlap {
namespace {

constexpr const char* kIntro =
    R"(Replays one training step of your model, with its kernels and your framework's
collectives but without your training script, under many settings. It ends with
the lines to paste. Run it on the GPUs that the job will use, at least two.

Examples:
  A Hugging Face Trainer job with FSDP2, bf16=True and 8 accumulation steps:
    overlap-bench tune --model meta-llama/Llama-3.1-8B --batch 1 --seq 4096 \
        --accumulate 8 --policy trainer-fsdp2 --param-dtype bf16
  DeepSpeed ZeRO-3, against the config that you have now:
    overlap-bench tune --model config.json --batch 1 --seq 4096 \
        --accumulate 8 --policy zero3 --ds-config ds.json --param-dtype bf16
  Megatron with tensor parallelism (--ep for expert parallelism):
    overlap-bench tune --model config.json --batch 1 --seq 4096 \
        --accumulate 4 --policy megatron-sharded --tp 4 --param-dtype bf16
  DDP's bucket size, for a model that comes with the tool:
    overlap-bench tune --model resnet50)";

constexpr double kBudgetSeconds = 120;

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
  for (const Axis& axis : axes()) {
    if (std::ranges::none_of(sweeps,
                             [&](const Sweep& each) { return each.axes.contains(axis.name); }))
      plan.open_axes.insert(axis.name);
  }
  note_unpaired(sweeps.front(), plan);
  const ConnectionRule connections(sweeps, plan);
  Expansion candidates = expand_candidates(sweeps, plan.model, settings);
  connections.drop_refused(candidates.cases);
  add_to_plan(candidates, invocation, plan);
}

int start_tune(const Invocation& invocation) {
  require_axes_of(SchemeFamily::policy, invocation.sweeps);
  for (const Sweep& sweep : invocation.sweeps) product(sweep.axes);  // for its complaints
  if (invocation.settings.model.empty())
    throw InputError(
        "tune needs a model: --model config.json, --model FILE.csv, or --model resnet50");
  return start_measuring(invocation, add_candidates);
}

std::vector<Option> tune_options() {
  return measuring_options(
      {setting("ranks"),
       setting("backend"),
       setting("output"),
       setting("format"),
       setting("timeout"),
       setting("python"),
       setting("rounds",
               "how many times to measure each of the fastest few settings, or auto (default). "
               "Advice needs 10 rounds or more"),
       setting("precision"),
       setting("launches"),
       setting("budget",
               "how long to search (default 2m; no limit with --exhaustive or --rounds). The "
               "fastest few settings always get their 10 rounds"),
       setting("check"),
       setting("seed"),
       setting("timeline"),
       setting("model"),
       setting("batch"),
       setting("seq"),
       setting("checkpointing"),
       setting("max-memory"),
       setting("optimizer-bytes"),
       setting("exhaustive")},
      SchemeFamily::policy);
}

}  // namespace

Command tune_command() {
  return {.name = "tune",
          .summary = "What to set: replay a training step, and search the settings",
          .intro = kIntro,
          .footer = measuring_footer(),
          .operands = config_operand(),
          .options = tune_options(),
          .common_flags =
              "model batch seq policy accumulate param-dtype checkpointing current ranks budget "
              "output dry-run verbose",
          .run = start_tune};
}

}  // namespace overlap
