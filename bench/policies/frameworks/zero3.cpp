// DeepSpeed's ZeRO stage 3. Its step is in partitioning.cpp.

#include "bench/policies/deepspeed_config.hpp"
#include "bench/policies/frameworks.hpp"

namespace overlap {
namespace {

Lines zero3_lines(const Choice& choice) {
  const Zero3Settings own = parse_zero3_settings(choice.job.ds_config);
  const Zero3Settings chosen = zero3_settings(choice.applied, choice.job);
  Lines changes;
  for (const Zero3Key& key : kZero3Keys) {
    if (chosen.*key.member != own.*key.member)
      changes.push_back(fmt::format(R"("{}": {})", key.name, chosen.*key.member));
  }
  if (changes.empty()) return {"# keep the DeepSpeed config as it is"};
  return {"# merge into the DeepSpeed config",
          fmt::format(R"({{"zero_optimization": {{{}}}}})", join(changes, ", "))};
}

const RegisteredFramework kZero3(
    "zero3", 14, zero3_lines,
    {.unit = Unit::elements,
     .close = Close::on_overflow,
     .rest_after_backward = true,
     .sync = Sync::each,
     .partitions_weights = true,
     .condition =
         "Each gather starts when the GPU reaches the module that issues it. A host that runs "
         "far ahead starts them sooner, and gains less from prefetching."});

}  // namespace
}  // namespace overlap
