#include "bench/policies/paste.hpp"

namespace overlap::inline policies {
namespace {

Lines ddp_lines(const Choice& choice) {
  // Dividing by a power of two is exact, so DDP's int(bucket_cap_mb * 1024 * 1024) gives it back.
  const double mib = static_cast<double>(choice.applied.bucket) / kMiB;
  Lines lines = {
      choice.given.kind.name == "ddp" && choice.is_default_size()
          ? keep_default("bucket_cap_mb") + " (passing 25 enlarges the first bucket)"
          : fmt::format("model = DistributedDataParallel(model, bucket_cap_mb={})", mib)};
  if (choice.halved) {
    lines.emplace_back("from torch.distributed.algorithms.ddp_comm_hooks import default_hooks");
    lines.emplace_back("model.register_comm_hook(None, default_hooks.fp16_compress_hook)");
  }
  return lines;
}

const RegisteredFramework kDdp("ddp", 3, ddp_lines, {.size = 25 * kMiB, .first_size = kMiB});

// DDP with a cap of one byte.
const RegisteredFramework kPerTensor("per-tensor", 2, ddp_lines,
                                     {.size = 1, .size_is_fixed = true});

}  // namespace

}  // namespace overlap::inline policies
