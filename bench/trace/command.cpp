#include "bench/commands/commands.hpp"

#include <algorithm>
#include <utility>
#include "bench/page/page_file.hpp"
#include "bench/trace/model/traced_model.hpp"
#include "bench/trace/readers/profile.hpp"
#include "bench/trace/reports/conclusions.hpp"
#include "bench/trace/reports/reports.hpp"
#include "harness/base/files.hpp"
#include "harness/config/command_line.hpp"
#include "harness/output/console.hpp"
#include "harness/output/report.hpp"

namespace overlap {
namespace {

constexpr const char* kExamples =
    R"(Reads the profiles of PyTorch, on GPUs or with Gloo on CPUs, of JAX and
TensorFlow, Nsight Systems' SQLite exports and CSV, and Horovod and BytePS
timelines. It recognises the kind of file, which may be gzipped.

Examples:
  overlap-bench trace traces/ -o trace.html
  overlap-bench trace traces/ --collectives
  overlap-bench trace after/ --baseline before/
  overlap-bench trace rank0.json.gz --kernels --baseline one-gpu.json.gz
  overlap-bench trace one-gpu.json.gz --export-model model.csv)";

/// The one flag that chooses what is printed, or empty for the summary.
std::string view_in(const Entries& flags) {
  std::string view;
  for (const std::string name : {"kernels", "collectives", "steps", "export-model"}) {
    if (!flags.contains(name)) continue;
    if (!view.empty())
      throw InputError(view + " and --" + name + " print different things; give one at a time");
    view = "--" + name;
  }
  if (flags.contains("baseline") && (view == "--steps" || view == "--export-model"))
    throw InputError("--baseline does not go with " + view);
  return view;
}

/// Reads the profiles of one command, and keeps what its page draws.
class TraceCommand {
 public:
  TraceCommand(const Invocation& invocation, NameFilter comm)
      : invocation_(invocation), comm_(std::move(comm)) {}

  Report report(const std::string& view) {
    wants_job_ = view.empty() && !invocation_.flags.contains("baseline");
    if (view == "--kernels") return study_kernels();
    if (invocation_.flags.contains("baseline")) {
      const Profile base =
          read_baseline(Detail::devices, [](const GpuTrace&, const DeviceTime&) {});
      const Profile now = read("--baseline");
      return changes_report(base.devices, now.devices, notes_with_uncounted(now));
    }
    const Profile profile = read(view);
    if (view == "--collectives")
      return collectives_report(profile.devices, notes_with_uncounted(profile));
    if (view == "--steps") return steps_report(profile.devices, notes_with_uncounted(profile));
    if (profile.devices.empty()) return timelines_report(profile.timelines, notes_);
    const Arrivals arrivals = find_arrivals(profile.devices);
    notes_.insert(notes_.end(), arrivals.notes.begin(), arrivals.notes.end());
    Diagnosis diagnosis = diagnose(profile.devices, arrivals);
    if (diagnosis.could_slowed_kernels_lead()) add_slowed_kernels(diagnosis, profile.devices);
    add_routing(job_, profile.devices);
    return devices_report(profile.devices, arrivals, diagnosis, job_,
                          notes_with_uncounted(profile));
  }

  const Stretches& stretches() const { return stretches_; }

 private:
  ReadOptions options(Detail detail) const { return {detail, comm_, invocation_.settings.python}; }

  /// It takes every operator, so only the file with most overlap is read again, and stands for all.
  void add_slowed_kernels(Diagnosis& diagnosis, const std::vector<DeviceTime>& devices) const {
    const std::string& file = std::ranges::max_element(devices, {}, [](const DeviceTime& each) {
                                return each.time.both;
                              })->label.file;
    if (devices[0].label.profiler == Profiler::xla) return;  // which records no shapes
    std::error_code ignored;
    diagnosis.was_piped = !std::filesystem::is_regular_file(file, ignored);
    if (diagnosis.was_piped) return;
    KernelStudy study;
    double both_us = 0;
    read_profile({file}, options(Detail::operators), "",
                 [&](const GpuTrace& trace, const DeviceTime& time) {
                   add_kernels(study, trace, time);
                   both_us += to_us(time.time.both);
                 });
    if (const Losses losses = losses_of(study); !losses.says_nothing && study.overlapped_us > 0)
      diagnosis.add({LossKind::slowed_kernels,
                     std::min(1.0, losses.lost_us / both_us) * diagnosis.mean.both});
  }

  Profile read(const std::string& needs_compute, KernelStudy* study = nullptr) {
    bool matched = false;
    const auto visit = [&](const GpuTrace& trace, const DeviceTime& time) {
      if (std::exchange(wants_job_, false)) job_ = job_in_trace(trace, time);
      if (study != nullptr) add_kernels(*study, trace, time);
      if (!invocation_.settings.output.empty()) add_stretches(stretches_, trace, time);
      matched |= std::ranges::any_of(
          time.uses, [](const auto& entry) { return entry.second.sign == CommSign::flag; });
    };
    Profile profile = read_profile(invocation_.paths,
                                   options(study != nullptr ? Detail::operators : Detail::devices),
                                   needs_compute, visit);
    notes_.insert(notes_.end(), profile.notes.begin(), profile.notes.end());
    if (comm_ && !matched)
      notes_.emplace_back("--comm matches no kernel that was not counted already.");
    return profile;
  }

  Profile read_baseline(Detail detail, const VisitGpu& visit) {
    Profile profile =
        read_profile(invocation_.flags.at("baseline").values, options(detail), "--baseline", visit);
    for (const std::string& note : profile.notes) notes_.push_back("The baseline: " + note);
    return profile;
  }

  Report study_kernels() {
    KernelStudy study;
    if (invocation_.flags.contains("baseline")) {
      AloneTimes& alone = study.baseline.emplace();
      read_baseline(Detail::operators, [&](const GpuTrace& trace, const DeviceTime& time) {
        add_alone_times(alone, trace, time.label);
      });
    }
    const Profile profile = read("--kernels", &study);
    rank_kernels(study);
    return kernels_report(study, profile.devices, notes_with_uncounted(profile));
  }

  Notes notes_with_uncounted(const Profile& profile) const {
    Notes notes = uncounted_lines(profile.devices);
    notes.insert(notes.end(), notes_.begin(), notes_.end());
    return notes;
  }

  const Invocation& invocation_;
  NameFilter comm_;
  Notes notes_;
  bool wants_job_ = false;  // which the first GPU's trace shows
  TracedJob job_;
  Stretches stretches_;
};

int read_traces(const Invocation& invocation) {
  if (invocation.paths.empty())
    throw InputError("trace needs a profile: overlap-bench trace FILE|DIR [--export-model CSV]");
  const Entries& flags = invocation.flags;
  const Settings& settings = invocation.settings;
  const std::string view = view_in(flags);
  NameFilter comm;
  if (const auto given = flags.find("comm"); given != flags.end())
    comm = given->second.explain_errors([&] { return matching_any(given->second.values); });
  if (view == "--export-model") {
    if (!settings.output.empty()) throw InputError("--output: --export-model makes no page");
    print_report(export_model(invocation.paths, {Detail::operators, comm, settings.python},
                              flags.at("export-model")),
                 settings.format, invocation.screen);
    return kExitDone;
  }
  const std::filesystem::path page = settings.output.empty() ? "" : page_named(settings.output);
  const bool writes_page = !page.empty() && can_write_page(page, true);
  TraceCommand command(invocation, comm);
  Report report = command.report(view);
  if (writes_page) {
    replace_file(page, trace_page(report, command.stretches(), invocation.paths));
    report.page = page;
  } else if (settings.format == Format::table) {
    report.item("-o FILE.html draws this as a page.");
  }
  print_report(report, settings.format, invocation.screen);
  return kExitDone;
}

}  // namespace

Command trace_command() {
  Option page = setting("output", "also write the page, with a timeline");
  page.value_name = "HTML";
  return {.name = "trace",
          .summary = "Show compute, communication and overlap in a real job's profile",
          .intro = kExamples,
          .footer = "Exit codes: 0 done, 2 bad input, 3 the output could not be written.",
          .operands = {"TRACES", "files, or a folder with one for each rank"},
          .options =
              {{"collectives", "", "each kind and size of collective, with its time and bandwidth"},
               {"steps", "", "the figures of each step"},
               {"kernels", "", "the kernels that run slower beside a collective than alone"},
               {"baseline", "TRACE",
                "what changed since this profile; with --kernels, it gives the times alone"},
               {"comm", "REGEX", "more kernels or copies that are communication"},
               {"export-model", "CSV", "write the model that tune, buckets and predict take"},
               setting("python", "an interpreter with XProf, for an .xplane.pb (default: python3)"),
               page,
               setting("format")},
          .run = read_traces};
}

}  // namespace overlap
