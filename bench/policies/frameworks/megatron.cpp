#include "bench/policies/frameworks.hpp"

namespace overlap {
namespace {

/// The all-to-all dispatcher is not Megatron's default.
Lines job_as_replayed(const Job& job) {
  const Parallelism& ranks = job.parallelism;
  if (!ranks.splits_model()) return {};
  Lines flags;
  if (ranks.tensor > 1)
    flags.push_back(fmt::format("--tensor-model-parallel-size {}", ranks.tensor));
  if (ranks.tensor > 1 && ranks.sequence) flags.emplace_back("--sequence-parallel");
  if (const DataType type = job.param_dtype.value_or(DataType::fp32); type != DataType::fp32)
    flags.push_back("--" + name_of(type));
  Lines lines = {"# your job, as it was replayed"};
  if (ranks.expert > 1) {
    flags.push_back(fmt::format(
        "--expert-model-parallel-size {} --moe-token-dispatcher-type alltoall", ranks.expert));
  }
  lines.push_back(join(flags, " "));
  if (ranks.capacity > 0) {
    lines.push_back(fmt::format(
        "--moe-expert-capacity-factor {} --moe-pad-expert-input-to-capacity", ranks.capacity));
  }
  lines.emplace_back("# the settings");
  return lines;
}

Lines megatron_lines(const Choice& choice) {
  Lines lines = job_as_replayed(choice.job);
  if (choice.given.moe_overlap) {
    lines.emplace_back("# not with --moe-shared-expert-overlap; a pipeline needs virtual stages");
    lines.emplace_back("--overlap-moe-expert-parallel-comm");
  }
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
    if (choice.job.param_dtype != DataType::bf16)
      lines.emplace_back("# Megatron's 16-bit reduction is bf16, for a model trained with --bf16");
    flags += " --grad-reduce-in-bf16";
  }
  lines.push_back(flags);
  return lines;
}

/// NCCL's variables would govern all groups alike. The names are those of parallel_state.py.
Lines communicator_lines(const Case& item) {
  const bool has_tensor = item.parallelism.tensor > 1;
  const bool has_experts = item.parallelism.expert > 1;
  Lines limits;
  const auto limit = [&](bool is_used, const char* group, int most) {
    if (is_used && most > 0) limits.push_back(fmt::format("{}: {{max_ctas: {}}}", group, most));
  };
  limit(true, "dp", item.max_ctas);
  limit(true, "dp_cp", item.max_ctas);
  limit(has_experts, "ep_dp", item.max_ctas);
  limit(has_tensor, "tp", item.tensor_ctas);
  limit(has_tensor, "ep_tp", item.tensor_ctas);
  limit(has_tensor, "tp_ep_mp", item.tensor_ctas);
  limit(has_experts, "ep", item.expert_ctas);
  Lines lines;
  if (item.priority == Priority::high) {
    // Only these run beside compute. Recent PyTorch runs the paired all-to-alls on a stream of
    // Megatron's own, and older PyTorch on their group's.
    lines.push_back(
        fmt::format("--high-priority-stream-groups dp_cp{}{}{}", has_experts ? " ep_dp" : "",
                    has_tensor ? " tp" : "",
                    item.scheme.moe_overlap ? " ep --high-priority-a2a-comm-stream" : ""));
  }
  if (limits.empty()) return lines;
  lines.emplace_back("--nccl-communicator-config-path nccl-ctas.yaml");
  lines.push_back(fmt::format("echo '{{{}}}' > nccl-ctas.yaml", join(limits, ", ")));
  return lines;
}

constexpr Framework megatron_rules(Gathers gathers) noexcept {
  return {
      .unit = Unit::elements,
      .size = 40'000'000,
      .size_per_rank = 1'000'000,
      .walk = Walk::reverse_registration,
      .gathers = gathers,
      .adds_whole_gradients = false,
      .widens_bf16 = true,
      .splits_model = true,
      .set_communicators = communicator_lines,
      .condition =
          "If your job has tensor or expert parallelism, give --tp and --ep with its config.json."};
}

const RegisteredFramework kMegatron("megatron", 9, megatron_lines, megatron_rules(Gathers::none));
const RegisteredFramework kMegatronSharded("megatron-sharded", 10, megatron_lines,
                                           megatron_rules(Gathers::each_bucket));

}  // namespace

}  // namespace overlap
