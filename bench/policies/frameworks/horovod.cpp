#include "bench/policies/frameworks.hpp"

namespace overlap {
namespace {

Lines horovod_lines(const Choice& choice) {
  Lines lines = {
      variable("HOROVOD_FUSION_THRESHOLD", choice.bytes_sent(), choice.is_default_bytes_sent()),
      variable("HOROVOD_CYCLE_TIME", choice.applied.cycle_us / 1000, choice.given.cycle_us == 0)};
  if (choice.job.is_halved()) {
    lines.emplace_back("# pass compression=hvd.Compression.fp16 to hvd.DistributedOptimizer");
    lines.emplace_back("# the threshold counts the bytes after that cast");
  }
  return lines;
}

const RegisteredFramework kHorovod("horovod", 4, horovod_lines,
                                   {.mechanism = MechanismKind::cycle,
                                    .size = 128 * kMiB,
                                    .size_step = 512,
                                    .copies = Copies::fused,
                                    .cycle_us = 1000});

}  // namespace

}  // namespace overlap
