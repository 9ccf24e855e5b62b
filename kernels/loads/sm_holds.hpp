#pragma once

#include <cstdint>
#include <vector>

namespace overlap {

/// What one block of the SM load recorded, on the GPU's clock.
struct SmHold {
  std::uint64_t begin_ns;
  std::uint64_t end_ns;
  std::uint32_t sm;
  std::uint64_t bytes;  // read and written
};

/// The distinct SMs that were being held at the moment when the last block arrived.
std::vector<int> sms_held_together(const std::vector<SmHold>& holds);

/// The mean number of SMs held from the run's origin until `work_end_us`. The last hold ended at
/// `load_end_us`, which ties the GPU's clock to the run's.
double mean_sms_held(const std::vector<SmHold>& holds, double load_end_us, double work_end_us);

/// sms_held_together, averaged over bursts of `blocks` each.
double mean_sms_held_together(const std::vector<SmHold>& holds, unsigned blocks);

/// While it was held.
double gb_per_s_of_one_sm(const std::vector<SmHold>& holds);

}  // namespace overlap
