#include "bench/trace/analysis/diagnosis.hpp"

#include <algorithm>

#include "harness/base/algorithms.hpp"
#include "harness/base/statistics.hpp"

namespace overlap {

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
  }
  return mean;
}

double Diagnosis::lost_to(LossKind kind) const {
  const auto found = std::ranges::find(losses, kind, &Loss::kind);
  return found == losses.end() ? kNone : found->time_us;
}

bool Diagnosis::is_worth_naming(double time_us) const {
  return time_us > 0 && time_us >= kLeastChange * mean.span;
}

bool Diagnosis::could_slowed_kernels_lead() const {
  return is_worth_naming(mean.both) && mean.both > losses.front().time_us;
}

bool Diagnosis::is_worth_tuning() const {
  return is_worth_naming(lost_to(LossKind::exposed_comm)) || is_worth_naming(mean.both);
}

void Diagnosis::add(Loss loss) {
  losses.push_back(loss);
  sort_by(losses, [](const Loss& each) { return -each.time_us; });
}

Diagnosis diagnose(const std::vector<DeviceTime>& devices, const Arrivals& arrivals) {
  const auto count = static_cast<double>(devices.size());
  const bool were_compared = !arrivals.devices.empty();
  Diagnosis diagnosis;
  std::vector<TimeSplit> times;
  double exposed_wait_us = 0;
  double unexplained_us = 0;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const TimeSplit& time = times.emplace_back(devices[i].time);
    const Arrival arrival = were_compared ? arrivals.devices[i] : Arrival{};
    diagnosis.has_comm |= !devices[i].calls.empty();
    diagnosis.may_miss_comm |= !devices[i].uncounted.empty();
    diagnosis.waited_us += arrival.any_wait_us / count;
    diagnosis.stage_wait_us += arrival.stage_wait_us / count;
    diagnosis.most_gain_us +=
        std::min(to_us(time.pure_compute()), to_us(time.pure_comm()) - arrival.exposed_wait_us) /
        count;
    exposed_wait_us += arrival.exposed_wait_us / count;
    unexplained_us += arrival.unexplained_us / count;
  }
  const MeanGpu& mean = diagnosis.mean = mean_of(times);
  const double sending_us = std::max(0.0, mean.exposed - exposed_wait_us);
  diagnosis.may_be_waiting = !were_compared || 2 * unexplained_us > sending_us;
  if (were_compared) diagnosis.add({LossKind::waiting, exposed_wait_us});
  diagnosis.add({LossKind::exposed_comm, sending_us});
  diagnosis.add({LossKind::copies, mean.copies});
  diagnosis.add({LossKind::host, mean.idle});
  return diagnosis;
}

}  // namespace overlap
