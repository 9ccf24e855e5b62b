#include "bench/trace/changes.hpp"

#include "bench/trace/collective_times.hpp"
#include "bench/trace/diagnosis.hpp"
#include "harness/base/sort_by.hpp"
#include "harness/base/statistics.hpp"

namespace overlap {
namespace {

using Devices = std::vector<DeviceTime>;

struct Amount {
  double count = 0;
  double time_us = 0;
};

using Amounts = std::map<std::string, Amount>;

/// The last step lacks the pause before the next, so it counts only where it is all there is.
std::vector<StepTime> whole_steps(const DeviceTime& device) {
  std::vector<StepTime> steps = device.steps;
  std::erase_if(steps, [](const StepTime& step) { return !step.window.reaches_next; });
  return steps.empty() ? device.steps : steps;
}

MeanGpu mean_time(const Devices& devices, bool per_step) {
  std::vector<TimeSplit> times;
  for (const DeviceTime& device : devices) {
    if (per_step) {
      std::ranges::transform(whole_steps(device), std::back_inserter(times), &StepTime::time);
    } else {
      times.push_back(device.time);
    }
  }
  return mean_of(times);
}

/// One for each step, since the GPUs of a job are no independent samples.
std::vector<double> step_times_us(const Devices& devices) {
  std::map<std::int64_t, std::vector<double>> steps;
  for (const DeviceTime& device : devices) {
    for (const StepTime& step : whole_steps(device))
      steps[step.window.number].push_back(to_us(step.time.span));
  }
  std::vector<double> times;
  for (const auto& [number, on_each_gpu] : steps) times.push_back(mean(on_each_gpu));
  return times;
}

Amounts collective_amounts(const Devices& devices, bool per_step) {
  Amounts amounts;
  for (const CollectiveTime& each : collective_times(devices)) {
    const CallTotals& totals = per_step ? each.per_step : each.all;
    const double weight = static_cast<double>(each.gpus) / static_cast<double>(devices.size());
    Amount& amount = amounts[message_text(each.message)];
    amount = {amount.count + weight * totals.count, amount.time_us + weight * totals.time_us};
  }
  return amounts;
}

Amounts kernel_amounts(const Devices& devices, bool per_step) {
  Amounts amounts;
  for (const DeviceTime& device : devices) {
    const auto parts = static_cast<double>(devices.size() * (per_step ? device.steps.size() : 1));
    for (const auto& [key, use] : device.uses) {
      if (key.second) continue;
      const Tally& tally = per_step ? use.in_steps : use.all;
      Amount& amount = amounts[key.first];
      amount = {amount.count + static_cast<double>(tally.count) / parts,
                amount.time_us + to_us(tally.time) / parts};
    }
  }
  return amounts;
}

std::vector<Change> paired(Amounts base, Amounts now) {
  for (const auto& [name, amount] : now) base.try_emplace(name);
  std::vector<Change> changes;
  for (const auto& [name, before] : base) {
    const Amount& after = now[name];
    if (before.count + after.count > 0)
      changes.push_back({name, before.time_us, after.time_us, before.count, after.count});
  }
  sort_by(changes, [](const Change& each) { return -std::abs(each.difference_us()); });
  return changes;
}

}  // namespace

Changes changes_between(const Devices& base, const Devices& now) {
  const auto lacks_steps = [](const DeviceTime& device) { return device.steps.empty(); };
  const bool per_step =
      std::ranges::none_of(base, lacks_steps) && std::ranges::none_of(now, lacks_steps);
  const MeanGpu before = mean_time(base, per_step);
  const MeanGpu after = mean_time(now, per_step);
  return {
      .per_step = per_step,
      .span = {per_step ? "step" : "span", before.span, after.span},
      .compute = {"compute", before.compute, after.compute},
      .comm = {"all comm", before.comm, after.comm},
      .exposed = {"exposed comm", before.exposed, after.exposed},
      .copies = {"copies", before.copies, after.copies},
      .idle = {"idle", before.idle, after.idle},
      .base_steps_us = step_times_us(base),
      .new_steps_us = step_times_us(now),
      .collectives = paired(collective_amounts(base, per_step), collective_amounts(now, per_step)),
      .kernels = paired(kernel_amounts(base, per_step), kernel_amounts(now, per_step))};
}

}  // namespace overlap
