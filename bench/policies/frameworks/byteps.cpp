#include <cstdint>
#include <limits>
#include "bench/policies/frameworks.hpp"

namespace overlap {
namespace {

Lines byteps_lines(const Choice& choice) {
  const Bytes size = choice.bytes_sent();
  const Bytes multiple = size_multiple(choice.given.kind, choice.job);
  const Bytes most = Bytes{std::numeric_limits<std::int32_t>::max()} / multiple * multiple;
  Lines lines;
  if (size > most) {
    lines.push_back(fmt::format(
        "# BytePS reads its partition size into 32 bits and cannot take {}; this is its largest",
        size));
  }
  lines.push_back(
      variable("BYTEPS_PARTITION_BYTES", std::min(size, most), choice.is_default_bytes_sent()));
  lines.push_back(variable("BYTEPS_SCHEDULING_CREDIT",
                           choice.applied.credit / choice.applied.bucket,
                           choice.given.credit == 0));
  lines.emplace_back("# in PyTorch, forward overlaps only under byteps.torch.cross_barrier");
  if (choice.job.is_halved()) {
    lines.emplace_back("# pass compression=bps.Compression.fp16 to bps.DistributedOptimizer");
  }
  return lines;
}

const RegisteredFramework kByteps("byteps", 6, byteps_lines,
                                  {.mechanism = MechanismKind::partition,
                                   .size = 4'096'000,
                                   .size_step = 4 * kKiB,
                                   .credit_counts_partitions = true});

}  // namespace

}  // namespace overlap
