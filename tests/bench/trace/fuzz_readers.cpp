// libFuzzer's entry: any bytes, through every reader and report. Only InputError may come out.
#include <unistd.h>

#include <fstream>

#include "bench/nccl_tests/report.hpp"
#include "bench/trace/readers/trace_file.hpp"
#include "bench/trace/report.hpp"
#include "harness/output/render.hpp"

namespace overlap {
namespace {

void render_both(const Report& report) {
  render(report, Format::table);
  render(report, Format::json);
}

void report_gpu_trace(const GpuTrace& trace) {
  std::vector<DeviceTime> devices = device_times(trace, "a");
  for (const DeviceTime& device : device_times(trace, "b")) {
    devices.push_back(device);
    devices.back().label.rank.reset();
    devices.back().origin = kMostNs - device.origin;
  }
  const Arrivals arrivals = find_arrivals(devices);
  KernelStudy study;
  add_kernels(study, trace, "a");
  rank_kernels(study);
  render_both(devices_report(devices, arrivals.devices, trace.notes));
  render_both(kernels_report(study, trace.notes));
  const TracedModel traced = model_of(trace);
  render_both(exported_model_report(traced, "a", "m", traced.notes));
}

void as_trace(std::string_view bytes) {
  const std::string path = "input-" + std::to_string(getpid());
  std::ofstream(path, std::ios::binary) << bytes;
  Trace trace = read_trace(path, Detail::operators);
  if (const auto* const gpu = std::get_if<GpuTrace>(&trace)) return report_gpu_trace(*gpu);
  const TimelineSummary summary = summarise_timeline(std::get<CommTimeline>(std::move(trace)), "a");
  render_both(timelines_report({summary}, summary.notes));
}

void as_log(std::string_view bytes) {
  const std::vector<NcclTestsLog> logs = {{"a", parse_nccl_tests(bytes)}};
  render_both(nccl_tests_report(logs));
}

}  // namespace
}  // namespace overlap

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  for (const auto read : {overlap::as_trace, overlap::as_log}) {
    try {
      read({data, size});
    } catch (const overlap::InputError&) {
      continue;
    }
  }
  return 0;
}
