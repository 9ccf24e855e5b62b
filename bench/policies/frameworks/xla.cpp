#include "bench/policies/frameworks.hpp"

namespace overlap {
namespace {

Lines xla_lines(const Choice& choice) {
  constexpr std::string_view kFlag = "--xla_gpu_all_reduce_combine_threshold_bytes";
  const auto add_flag = [](std::string_view flag) {
    return fmt::format("export XLA_FLAGS=\"${{XLA_FLAGS:-}} {}\"", flag);
  };
  Lines lines = {choice.is_default_bytes_sent()
                     ? keep_default(kFlag)
                     : add_flag(fmt::format("{}={}", kFlag, choice.bytes_sent())),
                 add_flag("--xla_gpu_enable_latency_hiding_scheduler=true")};
  if (choice.job.is_halved()) {
    lines.emplace_back("# XLA has no switch for fp16: cast the gradients before the all-reduce");
  }
  return lines;
}

const RegisteredFramework kXla(
    "xla", 7, xla_lines,
    {.size = 30 * kMiB + 7,
     .walk = Walk::by_name,
     .close = Close::planned,
     .copies = Copies::fused,
     .caveat =
         "XLA also reorders the backward pass round its all-reduces, which cannot be replayed: "
         "the sizes are XLA's, but not the times at which they start. Confirm a setting on the "
         "real job."});

}  // namespace

}  // namespace overlap
