#include "bench/trace/command.hpp"

#include <algorithm>

#include "bench/trace/readers/trace_file.hpp"
#include "bench/trace/report.hpp"
#include "harness/base/files.hpp"
#include "harness/base/own_files.hpp"
#include "harness/base/sort_by.hpp"
#include "harness/config/command_line.hpp"
#include "harness/config/model_file.hpp"
#include "harness/output/render.hpp"

namespace overlap::inline trace {
namespace {

constexpr const char* kExamples =
    R"(Reads PyTorch profiler traces (gzipped or not), Nsight Systems SQLite exports,
and Horovod and BytePS timelines. The kind is told by the content.

Examples:
  overlap-bench trace traces/
  overlap-bench trace rank0.pt.trace.json.gz --kernels
  overlap-bench trace rank0.pt.trace.json.gz --export-model model.csv

Exit codes: 0 done, 2 bad input, 3 the output could not be written.)";

/// Gathers notes, naming the file of each unless there is just one.
class NoteList {
 public:
  explicit NoteList(const Invocation& invocation) : invocation_(invocation) {}

  void add(const Notes& notes, const std::string& file = "") {
    const bool plain = file.empty() || invocation_.paths == std::vector{file};
    for (const std::string& note : notes) notes_.push_back(plain ? note : file + ": " + note);
  }

  const Notes& all() const { return notes_; }

 private:
  const Invocation& invocation_;
  Notes notes_;
};

const GpuTrace& require_kernels(const Trace& trace, const std::string& file,
                                const std::string& flag) {
  if (const auto* const gpu = std::get_if<GpuTrace>(&trace)) return *gpu;
  throw InputError(flag + ": " + file + " is a " + std::get<CommTimeline>(trace).library +
                   " timeline, which holds no compute; record a PyTorch profiler trace");
}

Report summarise(const Invocation& invocation) {
  std::vector<DeviceTime> devices;
  std::vector<TimelineSummary> timelines;
  NoteList notes(invocation);
  notes.add(
      for_each_trace(invocation.paths, Detail::devices, [&](Trace& trace, const std::string& file) {
        if (const auto* const gpu = std::get_if<GpuTrace>(&trace)) {
          std::ranges::move(device_times(*gpu, file), std::back_inserter(devices));
          notes.add(gpu->notes, file);
        } else {
          timelines.push_back(summarise_timeline(std::get<CommTimeline>(std::move(trace)), file));
          notes.add(timelines.back().notes, file);
        }
        if (devices.empty() || timelines.empty()) return true;
        throw InputError(devices[0].label.file + " is a GPU trace and " + timelines[0].file +
                         " a " + timelines[0].library + " timeline; give one kind at a time");
      }));
  if (devices.empty()) return timelines_report(timelines, notes.all());
  sort_by(devices, [](const DeviceTime& device) { return device.label.rank; });
  const Arrivals arrivals = find_arrivals(devices);
  notes.add(arrivals.notes);
  return devices_report(devices, arrivals.devices, notes.all());
}

Report study_kernels(const Invocation& invocation) {
  KernelStudy study;
  NoteList notes(invocation);
  notes.add(for_each_trace(invocation.paths, Detail::operators,
                           [&](Trace& trace, const std::string& file) {
                             const GpuTrace& gpu = require_kernels(trace, file, "--kernels");
                             add_kernels(study, gpu, file);
                             notes.add(gpu.notes, file);
                             return true;
                           }));
  rank_kernels(study);
  return kernels_report(study, notes.all());
}

/// A model that someone wrote or edited has the same header, but is not spelt exactly as ours.
bool is_exported_model(const std::filesystem::path& path) {
  try {
    const std::string text = read_text_file(path, kMostModelFileBytes);
    Notes ignored;
    return to_csv(model_table(parse_model(path, text, std::nullopt, ignored))) == text;
  } catch (const InputError&) {
    return false;
  }
}

/// One slip of the arguments' order would otherwise overwrite the trace. True if a model is there.
bool require_free_or_model(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!path.has_filename()) throw InputError("name a file, such as model.csv");
  if (!is_directory(absolute(path).parent_path(), ignored))
    throw InputError("there is no folder " + path.parent_path().string());
  require_replaceable(path, "a model", is_exported_model);
  return exists(path, ignored) && file_size(path, ignored) > 0;
}

Report export_model(const Invocation& invocation, const Entry& flag) {
  const std::string& path = flag.only_value();
  const bool replaces = flag.explain_errors([&] { return require_free_or_model(path); });
  if (invocation.paths.size() > 1)
    throw InputError("--export-model takes one trace, or one folder");
  NoteList notes(invocation);
  Report report;
  // Data-parallel ranks hold the same model, so a folder's first trace serves.
  for_each_trace(invocation.paths, Detail::operators, [&](Trace& trace, const std::string& file) {
    const GpuTrace& gpu = require_kernels(trace, file, flag.origin);
    const TracedModel traced = Entry{{}, "cannot export a model from " + file}.explain_errors(
        [&] { return model_of(gpu); });
    replace_file(path, to_csv(model_table(traced.model)));
    notes.add(gpu.notes);
    notes.add(traced.notes);
    if (replaces) notes.add({"It replaces the model that was in " + path + "."});
    report = exported_model_report(traced, file, path, notes.all());
    return false;
  });
  return report;
}

int read_traces(const Invocation& invocation) {
  if (invocation.paths.empty())
    throw InputError("trace needs a profile: overlap-bench trace FILE|DIR [--export-model CSV]");
  const bool kernels = invocation.flags.contains("kernels");
  const auto model = invocation.flags.find("export-model");
  const bool exports = model != invocation.flags.end();
  if (kernels && exports)
    throw InputError("--kernels and --export-model print different things; give one at a time");
  print_report(exports   ? export_model(invocation, model->second)
               : kernels ? study_kernels(invocation)
                         : summarise(invocation),
               invocation.settings.format);
  return kExitDone;
}

}  // namespace

Command trace_command() {
  return {
      .name = "trace",
      .summary = "Show compute, communication and overlap in a real job's profile",
      .footer = kExamples,
      .operands = {"TRACES", "files, or a folder with one for each rank"},
      .options = {{"kernels", "", "each kernel beside NCCL against the same kernel alone"},
                  {"export-model", "CSV", "write the model that tune, buckets and predict take"},
                  setting("format")},
      .run = read_traces};
}

}  // namespace overlap::inline trace
