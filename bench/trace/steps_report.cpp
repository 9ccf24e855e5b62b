#include <fmt/format.h>
#include "bench/trace/diagnosis.hpp"
#include "bench/trace/report.hpp"
#include "harness/base/errors.hpp"

namespace overlap {
namespace {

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

void add_step_table(Report& report, const std::vector<DeviceTime>& devices, std::size_t most) {
  std::map<std::int64_t, std::vector<TimeSplit>> steps;
  for (const DeviceTime& device : devices) {
    for (const StepTime& step : device.steps) steps[step.window.number].push_back(step.time);
  }
  report.add_fields({{"by_step", step_rows(devices)}});
  if (steps.empty()) return;
  Table table;
  for (const auto& [number, times] : steps) {
    if (table.rows().size() == most) break;
    const MeanGpu mean = mean_of(times);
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
  report.heading(devices.size() > 1 ? "Each step, on the average GPU" : "Each step");
  report.table(
      table.without_empty_columns(),
      "time: from its first kernel to the next step's, or for the last, to its last kernel.");
  if (steps.size() > most)
    report.item(fmt::format("and {} more; --steps lists all", steps.size() - most));
}

}  // namespace

void add_steps(Report& report, const std::vector<DeviceTime>& devices) {
  constexpr std::size_t kMostSteps = 10;
  add_step_table(report, devices, kMostSteps);
}

Report steps_report(const std::vector<DeviceTime>& devices, const Notes& notes) {
  Report report;
  report.rows = step_rows(devices);
  if (report.rows.rows().empty()) {
    throw InputError(
        "--steps: the profile marks no step with GPU work; call profiler.step() under a schedule "
        "in PyTorch, use "
        "StepTraceAnnotation in JAX, or an NVTX range such as 'step 12' in a Nsight Systems SQLite "
        "export");
  }
  add_step_table(report, devices, SIZE_MAX);
  add_counted(report, devices);
  end_with_notes(report, notes);
  return report;
}

}  // namespace overlap
