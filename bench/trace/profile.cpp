#include "bench/trace/profile.hpp"

#include <algorithm>
#include "bench/trace/readers/byteps.hpp"
#include "bench/trace/readers/trace_folder.hpp"
#include "harness/base/errors.hpp"
#include "harness/base/sort_by.hpp"

namespace overlap {
namespace {

using Timelines = std::vector<std::pair<std::string, CommTimeline>>;

/// A host's files are FOLDER/RANK/comm.json.
void complete_byteps(Timelines& timelines) {
  std::map<std::filesystem::path, std::vector<CommTimeline*>> hosts;
  for (auto& [file, timeline] : timelines) {
    const std::filesystem::path path = std::filesystem::absolute(file).lexically_normal();
    if (timeline.library == "BytePS")
      hosts[timeline.rank ? path.parent_path().parent_path() : path].push_back(&timeline);
  }
  for (const auto& [folder, host] : hosts) complete_byteps_host(host);
}

}  // namespace

const GpuTrace& require_kernels(const Trace& trace, const std::string& file,
                                const std::string& flag) {
  if (const auto* const gpu = std::get_if<GpuTrace>(&trace)) return *gpu;
  throw InputError(flag + ": " + file + " is a " + std::get<CommTimeline>(trace).library +
                   " timeline, which holds no compute; record a PyTorch profiler trace");
}

Profile read_profile(const std::vector<std::string>& paths, const ReadOptions& options,
                     const std::string& needs_compute, const VisitGpu& visit) {
  Profile profile;
  Timelines timelines;
  const auto add_notes = [&](const std::vector<std::string>& notes, const std::string& file) {
    for (const std::string& note : notes)
      profile.notes.push_back(paths == std::vector{file} ? note : file + ": " + note);
  };
  const auto add_trace = [&](Trace& trace, const std::string& file) {
    if (auto* const timeline = std::get_if<CommTimeline>(&trace);
        timeline != nullptr && needs_compute.empty()) {
      timelines.emplace_back(file, std::move(*timeline));
    } else {
      const GpuTrace& gpu = require_kernels(trace, file, needs_compute);
      for (DeviceTime& time : device_times(gpu, file))
        visit(gpu, profile.devices.emplace_back(std::move(time)));
      add_notes(gpu.notes, file);
    }
    if (profile.devices.empty() || timelines.empty()) return true;
    throw InputError(profile.devices[0].label.file + " is a GPU trace and " + timelines[0].first +
                     " a " + timelines[0].second.library + " timeline; give one kind at a time");
  };
  std::vector<std::string> folder_notes = for_each_trace(paths, options, add_trace);
  complete_byteps(timelines);
  for (auto& [file, timeline] : timelines) {
    add_notes(timeline.notes, file);
    profile.timelines.push_back(summarise_timeline(std::move(timeline), file));
  }
  std::ranges::move(folder_notes, std::back_inserter(profile.notes));
  sort_by(profile.devices, [](const DeviceTime& device) { return device.label.rank; });
  return profile;
}

}  // namespace overlap
