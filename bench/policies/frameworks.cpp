#include "bench/policies/frameworks.hpp"

#include <algorithm>

namespace overlap::inline policies {
namespace {

using enum PolicyKind;

constexpr Framework kFrameworks[] = {
    {.kind = serial, .size = kNoLimit, .size_is_fixed = true, .rest_after_backward = true},
    {.kind = per_tensor, .size = 1, .size_is_fixed = true},
    {.kind = ddp, .size = 25 * kMiB, .first_size = kMiB},
    {.kind = horovod, .mechanism = MechanismKind::cycle, .size = 128 * kMiB, .cycle_us = 1000},
    {.kind = bytescheduler,
     .mechanism = MechanismKind::partition,
     .unit = Unit::elements,
     .size = 1'000'000,
     .credit = 4'000'000,
     .equal_parts = true,
     .may_overdraw = true},
    {.kind = byteps, .mechanism = MechanismKind::partition, .size = 4'096'000, .whole_pages = true},
    {.kind = xla, .size = 30 * kMiB + 7, .close = Close::planned, .most_tensors = 256},
    {.kind = deepspeed,
     .unit = Unit::elements,
     .size = 500'000'000,
     .close = Close::on_overflow,
     .rest_after_backward = true},
    {.kind = megatron, .unit = Unit::elements, .size = 40'000'000, .size_per_rank = 1'000'000},
};

}  // namespace

const Framework& framework_of(PolicyKind kind) {
  const auto* const found = std::ranges::find(kFrameworks, kind, &Framework::kind);
  if (found == std::end(kFrameworks)) throw std::logic_error("this case has no fusion policy");
  return *found;
}

bool depends_on_pace(PolicyKind kind) { return has_cycle(kind) || has_credit(kind); }
bool overlaps_forward(PolicyKind kind) { return has_credit(kind); }

bool has_bucket_size(PolicyKind kind) { return kind != none && !framework_of(kind).size_is_fixed; }

bool has_cycle(PolicyKind kind) {
  return kind != none && framework_of(kind).mechanism == MechanismKind::cycle;
}

bool has_credit(PolicyKind kind) {
  return kind != none && framework_of(kind).mechanism == MechanismKind::partition;
}

PolicySpec with_defaults(const PolicySpec& policy, const Job& job) {
  if (!has_bucket_size(policy.kind)) return policy;
  const Framework& framework = framework_of(policy.kind);
  const Bytes unit = framework.unit == Unit::elements ? element_bytes(job.dtype) : 1;
  const Bytes for_ranks = framework.size_per_rank * static_cast<Bytes>(job.ranks);
  PolicySpec result = policy;
  if (result.bucket == 0) result.bucket = std::max(framework.size, for_ranks) * unit;
  if (result.cycle_us == 0) result.cycle_us = framework.cycle_us;
  if (result.credit == 0) result.credit = framework.credit * unit;
  return result;
}

Bytes page_multiple(const Job& job) {
  constexpr int kGpusInAMachine = 8;
  return 4 * kKiB * static_cast<Bytes>(std::clamp(job.ranks, 1, kGpusInAMachine));
}

PolicySpec as_applied(const PolicySpec& policy, const Job& job) {
  const Framework& framework = framework_of(policy.kind);
  const auto up = [](Bytes bytes, Bytes step) { return divide_up(bytes, step) * step; };
  const auto down = [](Bytes bytes, Bytes step) { return std::max(bytes / step * step, step); };
  PolicySpec result = with_defaults(policy, job);
  if (framework.size_is_fixed) result.bucket = framework.size;
  if (framework.whole_pages) {
    result.bucket = up(result.bucket, page_multiple(job));
    if (result.credit > 0) result.credit = down(result.credit, result.bucket);
  }
  if (framework.unit == Unit::elements) {
    // Each rounds in the direction that leaves its comparison with whole elements unchanged.
    const Bytes element = element_bytes(job.dtype);
    const bool is_reached =
        framework.mechanism == MechanismKind::pack && framework.close == Close::on_reaching;
    result.bucket = is_reached ? up(result.bucket, element) : down(result.bucket, element);
    result.credit = up(result.credit, element);
  }
  return result;
}

}  // namespace overlap::inline policies
