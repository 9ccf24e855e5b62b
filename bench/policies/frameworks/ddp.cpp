#include "bench/policies/frameworks.hpp"

namespace overlap {
namespace {

/// Dividing by a power of two is exact, so DDP's int(bucket_cap_mb * 1024 * 1024) gives it back.
std::string in_mib(Bytes bytes) { return fmt::format("{}", static_cast<double>(bytes) / kMiB); }

Lines ddp_lines(const Choice& choice) {
  const Bytes cap = choice.applied.bucket;
  Lines lines;
  std::string arguments;
  if (!choice.given.first_buckets.empty()) {
    std::vector<std::string> caps;
    for (const Bytes first : choice.given.first_buckets) caps.push_back(in_mib(first));
    lines.emplace_back("# a cap for each bucket in turn; the last one repeats");
    arguments = fmt::format(", bucket_cap_mb_list=[{}, {}]", join(caps, ", "), in_mib(cap));
  } else if (has_bucket_size(choice.given.kind) && choice.is_default_size()) {
    lines.push_back(keep_default("bucket_cap_mb") + " (passing 25 enlarges the first bucket)");
  } else {
    if (cap % kMiB != 0)
      lines.push_back(cap == 1 ? "# a cap of one byte, so that each gradient goes alone"
                               : "# a cap of " + format_bytes(cap) + ", in MiB");
    arguments = ", bucket_cap_mb=" + in_mib(cap);
  }
  if (framework_of(choice.given.kind).reports_unused) arguments += ", find_unused_parameters=True";
  if (!arguments.empty())
    lines.push_back(fmt::format("model = DistributedDataParallel(model{})", arguments));
  if (choice.job.is_halved()) {
    lines.emplace_back("from torch.distributed.algorithms.ddp_comm_hooks import default_hooks");
    lines.emplace_back("model.register_comm_hook(None, default_hooks.fp16_compress_hook)");
  }
  if (choice.job.micro_batches > 1) {
    lines.emplace_back(
        sync_of(choice.given, choice.job) == Sync::last
            ? "# run every micro-batch but the last inside `with model.no_sync():`"
            : "# do not use model.no_sync(): every micro-batch reduces its gradients");
  }
  return lines;
}

const RegisteredFramework kDdp("ddp", 3, ddp_lines,
                               {.size = 25 * kMiB,
                                .first_size = kMiB,
                                .copies = Copies::each_gradient,
                                .can_choose_sync = true});

// With find_unused_parameters, DDP never packs its buckets anew in the order that it has seen.
const RegisteredFramework kDdpUnused("ddp-unused", 11, ddp_lines,
                                     {.size = 25 * kMiB,
                                      .walk = Walk::registration,
                                      .first_size = kMiB,
                                      .copies = Copies::each_gradient,
                                      .reports_unused = true,
                                      .can_choose_sync = true});

// DDP with a cap of one byte.
const RegisteredFramework kPerTensor("per-tensor", 2, ddp_lines,
                                     {.size = 1,
                                      .size_is_fixed = true,
                                      .copies = Copies::each_gradient});

}  // namespace

}  // namespace overlap
