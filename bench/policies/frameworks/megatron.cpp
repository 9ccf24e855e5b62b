#include "bench/policies/paste.hpp"

namespace overlap::inline policies {
namespace {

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

const RegisteredFramework kMegatron("megatron", 9, megatron_lines,
                                    {.unit = Unit::elements,
                                     .size = 40'000'000,
                                     .size_per_rank = 1'000'000});

}  // namespace

}  // namespace overlap::inline policies
