#include "bench/trace/diagnosis.hpp"

#include <algorithm>

namespace overlap {
namespace {

constexpr double kWorthHidingPercent = 2;  // the least difference that is called anywhere else
constexpr double kNearlyAll = 0.99;
constexpr double kMuchIdlePercent = 20;
constexpr double kMuchWaitingPercent = 10;
// By chance, one of two ranks does half of the holding up.
constexpr double kStragglersShare = 2.0 / 3;

Lateness lateness_of(const std::vector<Arrival>& arrivals) {
  Arrival all;
  for (const Arrival& each : arrivals) {
    all.nccl_us += each.nccl_us;
    all.waited_us += each.waited_us;
    all.held_up_us += each.held_up_us;
  }
  Lateness lateness{all.nccl_us > 0 ? percent(all.waited_us, all.nccl_us) : 0};
  lateness.matters = lateness.waiting_percent >= kMuchWaitingPercent;
  const auto worst = std::ranges::max_element(arrivals, {}, &Arrival::held_up_us);
  if (lateness.matters && worst->held_up_us > kStragglersShare * all.held_up_us)
    lateness.straggler = static_cast<std::size_t>(worst - arrivals.begin());
  return lateness;
}

}  // namespace

MeanGpu mean_of(const std::vector<TimeSplit>& times) {
  const auto share = [&](Ns time) { return to_us(time) / static_cast<double>(times.size()); };
  MeanGpu mean;
  for (const TimeSplit& time : times) {
    mean.span += share(time.span);
    mean.compute += share(time.compute);
    mean.comm += share(time.comm);
    mean.both += share(time.both);
    mean.exposed += share(time.pure_comm());
    mean.copies += share(time.copies);
    mean.idle += share(time.idle());
    mean.gain += share(time.most_gain());
  }
  return mean;
}

Diagnosis diagnose(const std::vector<DeviceTime>& devices, const std::vector<Arrival>& arrivals) {
  Diagnosis diagnosis;
  std::vector<TimeSplit> times;
  for (const DeviceTime& device : devices) {
    times.push_back(device.time);
    diagnosis.has_comm |= !device.calls.empty();
    diagnosis.may_miss_comm |= !device.uncounted.empty();
  }
  const MeanGpu& mean = diagnosis.mean = mean_of(times);
  diagnosis.worth_hiding = percent(mean.exposed, mean.span) >= kWorthHidingPercent;
  diagnosis.too_little_compute = mean.gain < kNearlyAll * mean.exposed;
  diagnosis.often_idle = percent(mean.idle, mean.span) > kMuchIdlePercent;
  if (!arrivals.empty()) diagnosis.lateness = lateness_of(arrivals);
  return diagnosis;
}

}  // namespace overlap
