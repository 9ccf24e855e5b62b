#include "bench/tune/candidates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "bench/policies/buckets.hpp"
#include "bench/tune/baseline.hpp"
#include "harness/model/axes.hpp"

namespace overlap::inline tune {
namespace {

/// From about a 256th of the gradients up to all of them.
std::vector<std::string> sizes_to_search(const Model& model) {
  const Bytes largest = std::bit_ceil(std::max(gradient_bytes(model), 64 * kKiB));
  return size_series(std::clamp(largest / 256, 64 * kKiB, 4 * kMiB), largest, 2);
}

/// Settings that the policy does not have are dropped, so that one sweep can list several policies.
Case without_idle_settings(Case item) {
  PolicySpec& policy = item.policy;
  if (!has_bucket_size(policy.kind)) policy.bucket = 0;
  if (!has_cycle(policy.kind)) policy.cycle_us = 0;
  if (!has_credit(policy.kind)) policy.credit = 0;
  return item;
}

/// Of sizes that form the same buckets, the search needs only the smallest.
void keep_distinct_sizes(std::vector<Case>& cases, const Model& model, int ranks) {
  std::map<std::string, std::vector<Bucket>> latest;
  std::erase_if(cases, [&](const Case& item) {
    if (depends_on_pace(item.policy.kind)) return false;
    std::vector<Bucket> buckets = form_buckets(model, item.policy, {ranks, item.dtype}, {});
    return std::exchange(latest[series_name(item)], buckets) == buckets;
  });
}

std::vector<Case> cases_of(const Sweep& sweep, const Model& model, BackendKind backend, int ranks) {
  for (const char* key : {"minbytes", "maxbytes", "stepfactor"}) {
    if (sweep.axes.contains(key))
      throw InputError(sweep.axes.at(key).origin + ": tune takes its sizes from bucket");
  }
  Entries entries = sweep.axes;
  entries.try_emplace("policy", Entry{{name_of(kDefaultPolicy)}, "--policy"});
  const bool searches =
      entries.try_emplace("bucket", Entry{sizes_to_search(model), "--bucket"}).second;
  if (searches && backend == BackendKind::cuda)
    entries.try_emplace("max-ctas", Entry{{"auto,4,8,16"}, "--max-ctas"});
  std::vector<Case> cases = product(entries, true);
  for (Case& item : cases) item = without_idle_settings(item);
  if (searches) keep_distinct_sizes(cases, model, ranks);
  return cases;
}

void require_replayable(const Model& model, DataType dtype) {
  if (std::ranges::none_of(
          model, [](const Layer& layer) { return !layer.compute.empty() || layer.time_us > 0; })) {
    throw InputError(
        "the model has no backward work to overlap with: fill its compute or time_us column");
  }
  for (const Layer& layer : model) {
    if (layer.grad_bytes % element_bytes(dtype) != 0) {
      throw InputError(
          fmt::format("the {} bytes of layer '{}' are not a whole number of {} elements",
                      layer.grad_bytes, layer.name, name_of(dtype)));
    }
  }
}

void require_comparable(const Case& item, const Case& first) {
  if (item.dtype != first.dtype)
    throw InputError(
        "dtype describes the model's gradients, so tune takes one; to compare, use --compress "
        "none,fp16");
  if (item.launch != first.launch || item.progress != first.progress) {
    throw InputError("launch and progress say how to measure, so tune takes one of each");
  }
  if ((item.update == Update::none) != (first.update == Update::none)) {
    throw InputError(
        "update none leaves work out, so it would always win; compare at-end with per-bucket");
  }
  if (item.dtype != DataType::fp32 &&
      (item.compress != Compress::none || item.update != Update::none)) {
    throw InputError("compress and update need fp32 gradients");
  }
}

}  // namespace

Expansion expand_candidates(const std::vector<Sweep>& sweeps, const Model& model,
                            BackendKind backend, int ranks) {
  Expansion expansion;
  std::vector<Case> asked;
  for (const Sweep& sweep : sweeps_that_apply(sweeps, backend, ranks, expansion.notes)) {
    std::ranges::copy(cases_of(sweep, model, backend, ranks), std::back_inserter(asked));
    require_room(asked.size());
  }
  require_replayable(model, asked.front().dtype);
  std::vector<Case> all;
  for (const Case& item : asked) {
    require_comparable(item, asked.front());
    all.push_back(baseline_of(item, kSerial));
    all.push_back(baseline_of(item, item.policy.kind));
  }
  all.insert(all.end(), asked.begin(), asked.end());
  std::set<std::string> seen;
  for (const Case& item : all) {
    if (seen.insert(case_name(item)).second) expansion.cases.push_back(item);
  }
  return expansion;
}

}  // namespace overlap::inline tune
