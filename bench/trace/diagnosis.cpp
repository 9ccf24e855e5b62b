#include "bench/trace/diagnosis.hpp"

#include <algorithm>

namespace overlap::inline trace {
namespace {

constexpr double kWorthHidingPercent = 2;  // the least difference that is called anywhere else
constexpr double kNearlyAll = 0.99;
constexpr double kMuchIdlePercent = 20;
constexpr double kMuchWaitingPercent = 10;
// By chance, one of two ranks does half of the holding up.
constexpr double kStragglersShare = 2.0 / 3;

MeanGpu mean_of(const std::vector<DeviceTime>& devices) {
  const auto share = [&](Ns time) { return to_us(time) / static_cast<double>(devices.size()); };
  MeanGpu mean;
  for (const DeviceTime& device : devices) {
    mean.span += share(device.span);
    mean.comm += share(device.comm);
    mean.both += share(device.both);
    mean.exposed += share(device.pure_comm());
    mean.idle += share(device.idle());
    mean.gain += share(device.most_gain());
    mean.has_nccl |= device.nccl_kernels > 0;
  }
  return mean;
}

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

Diagnosis diagnose(const std::vector<DeviceTime>& devices, const std::vector<Arrival>& arrivals) {
  const MeanGpu mean = mean_of(devices);
  return {.mean = mean,
          .worth_hiding = percent(mean.exposed, mean.span) >= kWorthHidingPercent,
          .too_little_compute =
              mean.gain<kNearlyAll * mean.exposed, .often_idle = percent(mean.idle, mean.span)>
                  kMuchIdlePercent,
          .lateness = arrivals.empty() ? std::nullopt : std::optional(lateness_of(arrivals))};
}

}  // namespace overlap::inline trace
