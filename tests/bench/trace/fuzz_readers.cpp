// libFuzzer's entry: any bytes, through every reader and report. Only InputError may come out.
#include <unistd.h>

#include <fstream>

#include "bench/nccl_tests/report.hpp"
#include "bench/trace/readers/profile.hpp"
#include "bench/trace/readers/trace_file.hpp"
#include "bench/trace/reports/reports.hpp"
#include "harness/output/report.hpp"

namespace overlap {
namespace {

void render_both(const Report& report) {
  render(report, Format::table);
  render(report, Format::json);
}

void report_gpus(const std::string& path, const Profile& profile, KernelStudy& study) {
  std::vector<DeviceTime> devices = profile.devices;
  for (DeviceTime device : profile.devices) {
    device.label.rank.reset();
    device.label.file = "other";
    device.origin = kMostNs - device.origin;
    devices.push_back(device);
  }
  rank_kernels(study);
  const Arrivals arrivals = find_arrivals(devices);
  render_both(devices_report(devices, arrivals, diagnose(devices, arrivals), {}, profile.notes));
  render_both(collectives_report(devices, profile.notes));
  render_both(changes_report(profile.devices, devices, profile.notes));
  render_both(kernels_report(study, devices, profile.notes));
  const TracedModel traced = model_of(std::get<GpuTrace>(read_trace(path, {Detail::operators})));
  render_both(exported_model_report(traced, "a", "m", traced.notes));
}

void as_trace(std::string_view bytes) {
  const std::string path = "input-" + std::to_string(getpid());
  std::ofstream(path, std::ios::binary) << bytes;
  KernelStudy study;
  Stretches stretches;
  const Profile profile = read_profile(
      {path}, {Detail::operators}, "", [&](const GpuTrace& trace, const DeviceTime& time) {
        add_alone_times(study.baseline.emplace(), trace, time.label);
        add_kernels(study, trace, time);
        job_in_trace(trace, time);
        add_stretches(stretches, trace, time);
      });
  if (!profile.devices.empty()) return report_gpus(path, profile, study);
  render_both(timelines_report(profile.timelines, profile.notes));
}

void as_log(std::string_view bytes) {
  Value::List tables;
  render_both(log_report(parse_log(bytes), false, tables));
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
