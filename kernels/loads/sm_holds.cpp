#include "kernels/loads/sm_holds.hpp"

#include <algorithm>
#include <set>

#include "harness/figures/timeline.hpp"

namespace overlap {

std::vector<int> sms_held_together(const std::vector<SmHold>& holds) {
  const std::uint64_t last_arrival = std::ranges::max(holds, {}, &SmHold::begin_ns).begin_ns;
  std::set<int> sms;
  for (const SmHold& hold : holds) {
    if (hold.end_ns > last_arrival) sms.insert(static_cast<int>(hold.sm));
  }
  return {sms.begin(), sms.end()};
}

double mean_sms_held(const std::vector<SmHold>& holds, double load_end_us, double work_end_us) {
  const std::uint64_t last_ns = std::ranges::max(holds, {}, &SmHold::end_ns).end_ns;
  const auto from_origin = [&](std::uint64_t time_ns) {
    return load_end_us - static_cast<double>(last_ns - time_ns) / 1000;
  };
  double held_us = 0;
  for (const SmHold& hold : holds) {
    held_us += Interval{from_origin(hold.begin_ns), from_origin(hold.end_ns)}.shared_with(
        {0, work_end_us});
  }
  return held_us / work_end_us;
}

double mean_sms_held_together(const std::vector<SmHold>& holds, unsigned blocks) {
  std::size_t held = 0;
  for (auto burst = holds.begin(); burst != holds.end(); burst += blocks)
    held += sms_held_together({burst, burst + blocks}).size();
  return static_cast<double>(held * blocks) / static_cast<double>(holds.size());
}

double gb_per_s_of_one_sm(const std::vector<SmHold>& holds) {
  std::uint64_t bytes = 0;
  std::uint64_t held_ns = 0;
  for (const SmHold& hold : holds) {
    bytes += hold.bytes;
    held_ns += hold.end_ns - hold.begin_ns;
  }
  return static_cast<double>(bytes) / static_cast<double>(held_ns);
}

}  // namespace overlap
