#include "bench/run/command.hpp"

#include <algorithm>
#include "bench/session/options.hpp"
#include "bench/session/start.hpp"

namespace overlap::inline run {
namespace {

constexpr const char* kExamples = R"(  overlap-bench run configs/quick.toml
  overlap-bench run -g 8 --compute bn-bwd:192x4x112x112:nhwc:fp16 --size 1M..64M
  overlap-bench run --compute gemm:4096x4096x4096:bf16 --collective none --load sm:16
  mpirun -n 16 --bind-to none overlap-bench run sweep.toml -o results/two-boxes)";

bool sets_gpu_knob(const Case& item) {
  return item.max_ctas > 0 || item.kernel != KernelOptions{} || item.priority != Priority::normal ||
         item.order != Order{};
}

void add_sweeps(const Invocation& invocation, Plan& plan) {
  Settings& settings = plan.settings;
  add_to_plan(expand_sweeps(invocation.sweeps, settings.backend, settings.ranks), invocation, plan);
  if (!invocation.given.contains("observe") && settings.backend == BackendKind::cuda)
    settings.method.observe = std::ranges::any_of(plan.cases, sets_gpu_knob);
}

int start_run(const Invocation& invocation) {
  validate_sweeps(invocation.sweeps);
  return start_measuring(invocation, add_sweeps);
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "How much: sweep kernels and message sizes, alone and overlapped",
          .footer = measuring_footer(kExamples),
          .operands = config_operand(),
          .options = sweep_options(),
          .run = start_run};
}

}  // namespace overlap::inline run
