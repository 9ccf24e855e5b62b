#include "bench/policies/frameworks.hpp"

namespace overlap {
namespace {

Lines deepspeed_lines(const Choice& choice) {
  Lines lines = {"# merge into the DeepSpeed config, for ZeRO stage 2"};
  std::string size;
  if (choice.is_default_size()) {
    lines.push_back(keep_default("reduce_bucket_size"));
  } else {
    size = fmt::format(R"(, "reduce_bucket_size": {})", choice.elements(choice.applied.bucket));
  }
  lines.push_back(
      fmt::format(R"({{"zero_optimization": {{"overlap_comm": true{}}}{}}})", size,
                  choice.job.is_halved() ? R"(, "communication_data_type": "fp16")" : ""));
  return lines;
}

const RegisteredFramework kDeepspeed("deepspeed", 8, deepspeed_lines,
                                     {.unit = Unit::elements,
                                      .size = 500'000'000,
                                      .close = Close::on_overflow,
                                      .rest_after_backward = true,
                                      .gathers = Gathers::all_at_once,
                                      .waits_for_previous = true,
                                      .sync = Sync::each,
                                      .adds_whole_gradients = false});

}  // namespace

}  // namespace overlap
