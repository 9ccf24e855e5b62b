#include "bench/policies/frameworks.hpp"

namespace overlap {
namespace {

Lines bytescheduler_lines(const Choice& choice) {
  Lines lines = {variable("BYTESCHEDULER_PARTITION", choice.elements(choice.applied.bucket),
                          choice.is_default_size()),
                 variable("BYTESCHEDULER_CREDIT", choice.elements(choice.applied.credit),
                          choice.given.credit == 0),
                 "export BYTESCHEDULER_CREDIT_TUNING=0"};
  if (choice.job.is_halved()) {
    lines.emplace_back("# pass compression=hvd.Compression.fp16 to hvd.DistributedOptimizer");
  }
  return lines;
}

const RegisteredFramework kBytescheduler("bytescheduler", 5, bytescheduler_lines,
                                         {.mechanism = MechanismKind::partition,
                                          .unit = Unit::elements,
                                          .size = 1'000'000,
                                          .credit = 4'000'000,
                                          .equal_parts = true,
                                          .may_overdraw = true});

}  // namespace

}  // namespace overlap
