#include <fmt/format.h>

#include "bench/policies/frameworks.hpp"

namespace overlap::inline policies {
namespace {

using Lines = std::vector<std::string>;

/// What was measured, in the terms that the frameworks' settings use.
struct Choice {
  PolicySpec given;
  PolicySpec applied;
  Job job;
  bool halved;  // fp32 gradients travel as 16 bits

  Bytes elements(Bytes bytes) const { return bytes / element_bytes(job.dtype); }
  /// Horovod, BytePS and XLA see a gradient only after its cast, and count those bytes.
  Bytes bytes_sent() const { return halved ? applied.bucket / 2 : applied.bucket; }
  bool is_default_size() const { return given.bucket == 0; }
  bool is_default_bytes_sent() const { return is_default_size() && !halved; }
};

std::string keep_default(std::string_view setting) {
  return fmt::format("# keep the default: leave {} unset", setting);
}

template <typename Value>
std::string variable(std::string_view name, Value value, bool is_default) {
  return is_default ? keep_default(name) : fmt::format("export {}={}", name, value);
}

Lines ddp_lines(const Choice& choice) {
  // Dividing by a power of two is exact, so DDP's int(bucket_cap_mb * 1024 * 1024) gives it back.
  const double mib = static_cast<double>(choice.applied.bucket) / kMiB;
  Lines lines = {
      choice.given.kind == PolicyKind::ddp && choice.is_default_size()
          ? keep_default("bucket_cap_mb") + " (passing 25 enlarges the first bucket)"
          : fmt::format("model = DistributedDataParallel(model, bucket_cap_mb={})", mib)};
  if (choice.halved) {
    lines.emplace_back("from torch.distributed.algorithms.ddp_comm_hooks import default_hooks");
    lines.emplace_back("model.register_comm_hook(None, default_hooks.fp16_compress_hook)");
  }
  return lines;
}

Lines horovod_lines(const Choice& choice) {
  Lines lines = {
      variable("HOROVOD_FUSION_THRESHOLD", choice.bytes_sent(), choice.is_default_bytes_sent()),
      variable("HOROVOD_CYCLE_TIME", choice.applied.cycle_us / 1000, choice.given.cycle_us == 0)};
  if (choice.halved) {
    lines.emplace_back("# pass compression=hvd.Compression.fp16 to hvd.DistributedOptimizer");
  }
  return lines;
}

Lines bytescheduler_lines(const Choice& choice) {
  Lines lines = {variable("BYTESCHEDULER_PARTITION", choice.elements(choice.applied.bucket),
                          choice.is_default_size()),
                 variable("BYTESCHEDULER_CREDIT", choice.elements(choice.applied.credit),
                          choice.given.credit == 0),
                 "export BYTESCHEDULER_CREDIT_TUNING=0"};
  if (choice.halved) {
    lines.emplace_back("# pass compression=hvd.Compression.fp16 to hvd.DistributedOptimizer");
  }
  return lines;
}

Lines byteps_lines(const Choice& choice) {
  const Bytes size = choice.bytes_sent();
  const Bytes multiple = page_multiple(choice.job);
  const Bytes most = Bytes{std::numeric_limits<std::int32_t>::max()} / multiple * multiple;
  Lines lines;
  if (size > most) {
    lines.push_back(fmt::format(
        "# BytePS reads its partition size into 32 bits and cannot take {}; this is its largest",
        size));
  } else if (size % multiple != 0) {
    lines.push_back(fmt::format("# BytePS will round this up to a multiple of {}", multiple));
  }
  lines.push_back(
      variable("BYTEPS_PARTITION_BYTES", std::min(size, most), choice.is_default_bytes_sent()));
  lines.push_back(variable("BYTEPS_SCHEDULING_CREDIT",
                           choice.applied.credit / choice.applied.bucket,
                           choice.given.credit == 0));
  lines.emplace_back("# in PyTorch, forward overlaps only under byteps.torch.cross_barrier");
  if (choice.halved) {
    lines.emplace_back("# pass compression=bps.Compression.fp16 to bps.DistributedOptimizer");
  }
  return lines;
}

Lines xla_lines(const Choice& choice) {
  constexpr std::string_view kFlag = "--xla_gpu_all_reduce_combine_threshold_bytes";
  const auto add_flag = [](std::string_view flag) {
    return fmt::format("export XLA_FLAGS=\"${{XLA_FLAGS:-}} {}\"", flag);
  };
  Lines lines = {choice.is_default_bytes_sent()
                     ? keep_default(kFlag)
                     : add_flag(fmt::format("{}={}", kFlag, choice.bytes_sent())),
                 add_flag("--xla_gpu_enable_latency_hiding_scheduler=true")};
  if (choice.halved) {
    lines.emplace_back("# XLA has no switch for fp16: cast the gradients before the all-reduce");
  }
  return lines;
}

Lines deepspeed_lines(const Choice& choice) {
  Lines lines = {"# merge into the DeepSpeed config, for ZeRO stage 2"};
  std::string size;
  if (choice.is_default_size()) {
    lines.push_back(keep_default("reduce_bucket_size"));
  } else {
    size = fmt::format(R"(, "reduce_bucket_size": {})", choice.elements(choice.applied.bucket));
  }
  lines.push_back(fmt::format(R"({{"zero_optimization": {{"overlap_comm": true{}}}{}}})", size,
                              choice.halved ? R"(, "communication_data_type": "fp16")" : ""));
  return lines;
}

Lines megatron_lines(const Choice& choice) {
  Lines lines;
  std::string flags = "--overlap-grad-reduce";
  if (choice.is_default_size()) {
    lines.push_back(keep_default("--ddp-bucket-size"));
  } else {
    flags += fmt::format(" --ddp-bucket-size {}", choice.elements(choice.applied.bucket));
  }
  if (choice.halved) {
    lines.emplace_back("# Megatron's 16-bit reduction is bf16, for a model trained with --bf16");
    flags += " --grad-reduce-in-bf16";
  }
  lines.push_back(flags);
  return lines;
}

}  // namespace

std::vector<std::string> lines_to_paste(const PolicySpec& policy, Compress compress,
                                        const Job& job) {
  if (policy.kind == PolicyKind::none || policy.kind == PolicyKind::serial) return {};
  const Choice choice{policy, as_applied(policy, job), job,
                      compress == Compress::fp16 && job.dtype == DataType::fp32};
  switch (policy.kind) {
    case PolicyKind::horovod: return horovod_lines(choice);
    case PolicyKind::bytescheduler: return bytescheduler_lines(choice);
    case PolicyKind::byteps: return byteps_lines(choice);
    case PolicyKind::xla: return xla_lines(choice);
    case PolicyKind::deepspeed: return deepspeed_lines(choice);
    case PolicyKind::megatron: return megatron_lines(choice);
    default: return ddp_lines(choice);  // per-tensor is DDP with a cap of one byte
  }
}

}  // namespace overlap::inline policies
