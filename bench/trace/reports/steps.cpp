#include <fmt/format.h>
#include <algorithm>

#include "bench/trace/reports/reports.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/errors.hpp"

namespace overlap {
namespace {

constexpr std::size_t kMostSteps = 10;

/// A row for each GPU and step.
Table step_rows(const std::vector<DeviceTime>& devices) {
  Table table;
  for (const DeviceTime& device : devices) {
    for (const StepTime& step : device.steps) {
      Row row;
      row.add("step", Cell::count(step.window.number));
      row.add("rank", Cell::count(device.label.rank));
      row.add("device", Cell::count(device.label.id.device));
      add_split(row, step.time);
      add_origin(row, device.label);
      table.add(std::move(row));
    }
  }
  return table;
}

struct MeanStep {
  std::int64_t number;
  MeanGpu time;
};

std::vector<MeanStep> mean_steps(const std::vector<DeviceTime>& devices) {
  std::map<std::int64_t, std::vector<TimeSplit>> on_each_gpu;
  for (const DeviceTime& device : devices) {
    for (const StepTime& step : device.steps) on_each_gpu[step.window.number].push_back(step.time);
  }
  std::vector<MeanStep> steps;
  for (const auto& [number, times] : on_each_gpu) steps.push_back({number, mean_of(times)});
  return steps;
}

void add_table(Report& report, const std::vector<MeanStep>& steps, std::size_t most) {
  Table table;
  for (const auto& [number, mean] : steps) {
    Row row;
    row.add("step", Cell::count(number));
    row.add("time", Cell::length(mean.span));
    row.add("compute", Cell::length(mean.compute));
    row.add("comm", Cell::length(mean.comm));
    row.add("exposed comm", Cell::length(mean.exposed));
    row.add("idle", Cell::length(mean.idle));
    row.add("overlap", Cell::percentage(percent(mean.both, mean.comm)));
    table.add(std::move(row));
  }
  report.table(top_of(table, most).without_empty_columns(),
               "A step lasts from its first kernel to the next step's first. The last step ends "
               "with its last kernel.");
}

std::string on_average(const std::vector<DeviceTime>& devices) {
  return devices.size() > 1 ? fmt::format(" on the average {}", unit_name(devices)) : "";
}

Answer steps_answer(const std::vector<MeanStep>& longest_first, const std::string& where) {
  constexpr double kClearlyLonger = 1.1;
  const auto& [number, longest] = longest_first.front();
  const MeanGpu& usual = longest_first[longest_first.size() / 2].time;
  if (longest_first.size() == 1)
    return {fmt::format("The only step takes {}{}.", format_time(usual.span), where)};
  if (longest.span <= kClearlyLonger * usual.span) {
    return {fmt::format("The median step takes {}{}, and no step is over 10% longer.",
                        format_time(usual.span), where)};
  }
  const auto [more_us, cause] = std::max<std::pair<double, std::string_view>>(
      {{longest.compute - usual.compute, "compute"},
       {longest.exposed - usual.exposed, "exposed communication"},
       {longest.copies - usual.copies, "memory copies"},
       {longest.idle - usual.idle, "idle time"}});
  return {fmt::format("Step {} is the longest: it takes {}{}, and the median step {}.", number,
                      format_time(longest.span), where, format_time(usual.span)),
          Tone::act,
          {{fmt::format("Step {} has {} more of {} than the median step.", number,
                        format_time(more_us), cause)}}};
}

}  // namespace

void add_steps(Report& report, const std::vector<DeviceTime>& devices) {
  const std::vector<MeanStep> steps = mean_steps(devices);
  report.add_fields({{"by_step", step_rows(devices)}});
  if (steps.empty()) return;
  report.heading("Each step" + on_average(devices));
  add_table(report, steps, kMostSteps);
  if (steps.size() > kMostSteps)
    report.item(fmt::format("and {} more; --steps --verbose lists all", steps.size() - kMostSteps));
}

Report steps_report(const std::vector<DeviceTime>& devices, const Notes& notes) {
  const std::vector<MeanStep> steps = mean_steps(devices);
  if (steps.empty()) {
    throw InputError(
        "--steps: the profile marks no step with GPU work; call profiler.step() under a schedule "
        "in PyTorch, use StepTraceAnnotation in JAX, or an NVTX range such as 'step 12' in a "
        "Nsight Systems SQLite export");
  }
  std::vector<MeanStep> longest_first = steps;
  sort_by(longest_first, [](const MeanStep& step) { return -step.time.span; });
  const bool are_many = steps.size() > kMostSteps;
  Report report;
  report.rows = step_rows(devices);
  report.fields = {{"by_step", report.rows}};
  report.title(trace_title(devices));
  add_table(report, are_many ? longest_first : steps, kMostSteps);
  if (are_many)
    report.item(fmt::format("These are the {} longest of {} steps.", kMostSteps, steps.size()));
  report.begin(Part::details);
  if (are_many) {
    report.heading("Each step" + on_average(devices));
    add_table(report, steps, steps.size());
  }
  add_counted(report, devices);
  end_with(report, steps_answer(longest_first, on_average(devices)), notes);
  return report;
}

}  // namespace overlap
