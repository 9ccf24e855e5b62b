// libFuzzer's entry: any bytes, through every reader and report. Only InputError may come out.
#include <unistd.h>

#include <fstream>

#include "bench/nccl_tests/report.hpp"
#include "bench/trace/readers/trace_file.hpp"
#include "bench/trace/report.hpp"

namespace overlap {
namespace {

constexpr Format kFormats[] = {Format::table, Format::json};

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
  for (const Format format : kFormats) {
    devices_report(devices, arrivals.devices, trace.notes, format);
    kernels_report(study, kernel_notes(study), format);
  }
  const TracedModel traced = model_of(trace);
  for (const Format format : kFormats)
    exported_model_report(traced, "a", "m", traced.notes, format);
}

void as_trace(std::string_view bytes) {
  const std::string path = "input-" + std::to_string(getpid());
  std::ofstream(path, std::ios::binary) << bytes;
  Trace trace = read_trace(path, Detail::operators);
  if (const auto* const gpu = std::get_if<GpuTrace>(&trace)) return report_gpu_trace(*gpu);
  const TimelineSummary summary = summarise_timeline(std::get<CommTimeline>(std::move(trace)), "a");
  for (const Format format : kFormats) timelines_report({summary}, summary.notes, format);
}

void as_log(std::string_view bytes) {
  const std::vector<NcclTestsLog> logs = {{"a", parse_nccl_tests(bytes)}};
  for (const Format format : kFormats) nccl_tests_report(logs, format);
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
