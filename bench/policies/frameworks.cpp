#include "bench/policies/frameworks.hpp"

#include <algorithm>
#include "bench/policies/paste.hpp"
#include "harness/base/registry.hpp"

namespace overlap::inline policies {
namespace {

struct Policy {
  std::string_view name;
  int place;
  Lines (*paste)(const Choice&);
  Framework rules;
};

const Policy& policy_of(PolicyKind kind) {
  const Policy* const found = Registered<Policy>::find(kind.name);
  if (found == nullptr) throw std::logic_error("this case has no fusion policy");
  return *found;
}

}  // namespace

RegisteredFramework::RegisteredFramework(std::string_view name, int place,
                                         Lines (*paste)(const Choice&),
                                         const Framework& rules) noexcept {
  const Registered<PolicyListing> for_the_axis({name, place, !rules.size_is_fixed});
  const Registered<Policy> whole({name, place, paste, rules});
}

const Framework& framework_of(PolicyKind kind) { return policy_of(kind).rules; }

Lines lines_to_paste(const PolicySpec& policy, Compress compress, const Job& job) {
  const bool halved = compress == Compress::fp16 && job.dtype == DataType::fp32;
  return policy_of(policy.kind).paste({policy, as_applied(policy, job), job, halved});
}

bool depends_on_pace(PolicyKind kind) { return has_cycle(kind) || has_credit(kind); }
bool overlaps_forward(PolicyKind kind) { return has_credit(kind); }

bool has_bucket_size(PolicyKind kind) {
  return kind != PolicyKind{} && !framework_of(kind).size_is_fixed;
}

bool has_cycle(PolicyKind kind) {
  return kind != PolicyKind{} && framework_of(kind).mechanism == MechanismKind::cycle;
}

bool has_credit(PolicyKind kind) {
  return kind != PolicyKind{} && framework_of(kind).mechanism == MechanismKind::partition;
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
