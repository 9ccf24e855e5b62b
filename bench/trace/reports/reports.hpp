#pragma once

#include "bench/trace/analysis/device_time.hpp"
#include "bench/trace/analysis/diagnosis.hpp"
#include "bench/trace/analysis/kernel_slowdown.hpp"
#include "bench/trace/events/comm_timeline.hpp"
#include "bench/trace/model/traced_job.hpp"
#include "bench/trace/model/traced_model.hpp"
#include "bench/trace/reports/answer.hpp"
#include "harness/output/report.hpp"

namespace overlap {

// What `trace` prints.

Report devices_report(const std::vector<DeviceTime>& devices, const Arrivals& arrivals,
                      const Diagnosis& diagnosis, const TracedJob& job, const Notes& notes);

Report steps_report(const std::vector<DeviceTime>& devices, const Notes& notes);
Report collectives_report(const std::vector<DeviceTime>& devices, Notes notes);
Report changes_report(const std::vector<DeviceTime>& base, const std::vector<DeviceTime>& now,
                      Notes notes);
Report kernels_report(const KernelStudy& study, const std::vector<DeviceTime>& devices,
                      Notes notes);

/// The columns from comm_us to max_gain_pct.
void add_split(Row& row, const TimeSplit& time);
/// The columns that say which GPU of which file a row is about, after its rank and device.
void add_origin(Row& row, const DeviceLabel& label);
/// "PyTorch profiler trace of 8 GPUs (H100), 3 steps".
std::string trace_title(const std::vector<DeviceTime>& devices);
/// Each step on the average GPU, where steps are marked.
void add_steps(Report& report, const std::vector<DeviceTime>& devices);
/// Which kernels were counted as communication, and why.
void add_counted(Report& report, const std::vector<DeviceTime>& devices);

Report timelines_report(const std::vector<TimelineSummary>& timelines, const Notes& notes);

Table model_table(const Model& model);
Report exported_model_report(const TracedModel& traced, const std::string& trace_file,
                             const std::string& model_file, const Notes& notes);

inline Cell process_cell(const DeviceLabel& label) {
  return label.id.process == 0 ? Cell::count(kNone) : Cell::count(label.id.process);
}

/// The parts of a profile that its page draws.
struct Stretches {
  Value::List drawn;
  std::map<std::string, std::int64_t> step_numbers;  // of each part, as the first GPU chose them
};

/// Adds what the page draws of one GPU: its whole profile, its median step and its longest.
void add_stretches(Stretches& stretches, const GpuTrace& trace, const DeviceTime& time);

std::string trace_page(const Report& report, const Stretches& stretches,
                       const std::vector<std::string>& paths);

}  // namespace overlap
