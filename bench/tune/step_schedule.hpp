#pragma once

#include "bench/policies/buckets.hpp"
#include "harness/measure/schedule.hpp"
#include "harness/model/knobs.hpp"

namespace overlap::inline tune {

/// The launches of each layer, as numbers that the caller gives meaning to.
using LayerCalls = std::vector<std::vector<std::size_t>>;

/// One period of training: a backward pass with its collectives, the update, and the next forward
/// pass. Without layers the buckets go back to back, and without buckets compute runs alone.
struct StepWork {
  LayerCalls backward;
  LayerCalls forward;  // in the same order as `backward`, or empty
  std::vector<Bucket> buckets;
  std::size_t parts = 1;  // launches on the comm lane for each bucket
  bool overlaps_forward = false;
  Update update = Update::none;
};

/// The number of the launch that updates every weight, on the compute lane. A bucket's own update
/// is on the load lane, with the bucket's number.
inline constexpr std::size_t kWholeUpdate = SIZE_MAX;

Schedule build_schedule(const StepWork& work, Stamps stamps);

}  // namespace overlap::inline tune
