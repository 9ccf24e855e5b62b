#include "bench/policies/frameworks.hpp"

namespace overlap {
namespace {

Lines megatron_lines(const Choice& choice) {
  Lines lines;
  std::string flags = "--overlap-grad-reduce";
  if (framework_of(choice.given.kind).gathers != Gathers::none)
    flags += " --use-distributed-optimizer";
  if (choice.given.prefetch > 0) flags += " --overlap-param-gather";
  if (choice.is_default_size()) {
    lines.push_back(keep_default("--ddp-bucket-size"));
  } else {
    flags += fmt::format(" --ddp-bucket-size {}", choice.elements(choice.applied.bucket));
  }
  if (choice.job.is_halved() || choice.job.dtype == DataType::bf16) {
    lines.emplace_back("# Megatron's 16-bit reduction is bf16, for a model trained with --bf16");
    flags += " --grad-reduce-in-bf16";
  }
  lines.push_back(flags);
  return lines;
}

/// NCCL_MAX_CTAS would also throttle tensor and expert parallelism, which were not measured.
Lines limit_data_parallel_ctas(int most) {
  return {
      fmt::format("# save as nccl.yaml: {{dp: {{max_ctas: {0}}}, dp_cp: {{max_ctas: {0}}}}}", most),
      "--nccl-communicator-config-path nccl.yaml"};
}

constexpr Framework megatron_rules(Gathers gathers) noexcept {
  return {.unit = Unit::elements,
          .size = 40'000'000,
          .size_per_rank = 1'000'000,
          .walk = Walk::reverse_registration,
          .gathers = gathers,
          .adds_whole_gradients = false,
          .widens_bf16 = true,
          .limit_ctas = limit_data_parallel_ctas,
          .condition =
              "If your job sets CUDA_DEVICE_MAX_CONNECTIONS=1, as tensor parallelism requires, "
              "tune with that exported."};
}

const RegisteredFramework kMegatron("megatron", 9, megatron_lines, megatron_rules(Gathers::none));
const RegisteredFramework kMegatronSharded("megatron-sharded", 10, megatron_lines,
                                           megatron_rules(Gathers::each_bucket));

}  // namespace

}  // namespace overlap
