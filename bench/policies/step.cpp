#include "bench/policies/step.hpp"

#include <map>

#include "bench/policies/frameworks.hpp"
#include "bench/policies/step_writer.hpp"

namespace overlap {
namespace {

/// Aligns each transfer as a framework's own buffers are. With `reuses`, a freed block goes to the
/// next transfer of its size, as FSDP2's allocator does.
void lay_out(std::vector<Transfer>& transfers, bool reuses) {
  constexpr Bytes kAlignmentElements = 128;
  constexpr Bytes kRoomForCopies = 16;  // a copy starts on its own alignment, and can end that late
  using Pool = std::pair<CollectiveKind, DataType>;
  std::map<Pool, Bytes> ends;
  std::map<std::pair<Pool, Bytes>, Bytes> by_size;
  for (Transfer& transfer : transfers) {
    // Megatron's reduce-scatter is in place too, which MPI cannot follow.
    transfer.in_place = transfer.collective != CollectiveKind::reduce_scatter;
    const Pool pool{transfer.collective, transfer.stored};
    const auto [known, is_new] = by_size.try_emplace({pool, transfer.elements}, ends[pool]);
    transfer.offset = reuses ? known->second : ends[pool];
    if (is_new || !reuses)
      ends[pool] += round_up(transfer.elements + kRoomForCopies, kAlignmentElements);
  }
}

}  // namespace

Program plan_step(const Model& model, const SchemeSpec& policy, const Job& job, const Pace& pace) {
  const std::vector<Bucket> buckets = form_buckets(model, policy, job, pace);
  const bool shards = rules_for(policy.kind, job).mechanism == MechanismKind::shard;
  Program step =
      shards
          ? sharded_step(
                model, policy.kind == kSerial ? without_overlap(job.framework, model) : policy, job)
          : bucket_step(model, policy, job, buckets);
  lay_out(step.transfers, shards);
  step.calls.resize(2 * model.size());
  return step;
}

}  // namespace overlap
