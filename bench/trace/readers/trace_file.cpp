#include "bench/trace/readers/trace_file.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <memory>

#include "bench/trace/events/gpu_trace.hpp"
#include "bench/trace/readers/byteps.hpp"
#include "bench/trace/readers/chrome_file.hpp"
#include "bench/trace/readers/horovod.hpp"
#include "bench/trace/readers/nsight.hpp"
#include "bench/trace/readers/nsys_csv.hpp"
#include "bench/trace/readers/pytorch.hpp"
#include "bench/trace/readers/xla.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/errors.hpp"

namespace overlap {
namespace {

constexpr Ns kSecond = 1'000'000'000;

/// CUPTI writes 0 for a time that it lost. A trace may also begin at 0, but then it goes on soon,
/// or is XLA's, which counts from its first event.
std::size_t drop_lost_times(DeviceActivity& device, Profiler profiler) {
  constexpr Ns kYear = kSecond * 3600 * 24 * 365;
  Ns first = kMostNs;
  Ns last = 0;
  for (const Kernel& kernel : device.kernels) {
    if (kernel.span.begin > 0) first = std::min(first, kernel.span.begin);
    last = std::max(last, kernel.span.begin);
  }
  const auto is_lost = [&](const Kernel& each) {
    if (each.span.begin > 0) return each.span.begin < kYear && last > 10 * kYear;
    return each.span == Span{} ||
           (profiler != Profiler::xla && first != kMostNs && first - each.span.begin >= kSecond);
  };
  std::erase_if(device.copies, is_lost);
  return std::erase_if(device.kernels, is_lost);
}

struct Overruns {
  std::size_t out_of_order = 0;
  std::size_t clipped = 0;
  std::size_t half_covered = 0;  // by the next
};

/// A stream's kernels end in order. A dependent launch lets one start early, and the branches of a
/// graph run side by side, so neither is touched.
void clip_stream(const std::vector<Kernel*>& stream, Overruns& overruns) {
  constexpr Ns kRoundingNs = 1000;
  constexpr Ns kMostOverrunNs = 100'000;
  constexpr std::size_t kMostOutlasted = 3;
  // Backwards, so that each is held against one that is already mended.
  std::size_t later = stream.size();  // the first that starts after it
  for (std::size_t i = stream.size() - 1; i-- > 0;) {
    Kernel& kernel = *stream[i];
    if (stream[i + 1]->span.begin > kernel.span.begin) later = i + 1;
    if (later == stream.size()) continue;
    const Kernel& next = *stream[later];
    if (kernel.correlation != kNoId && kernel.correlation == next.correlation) continue;
    const Ns overrun = kernel.span.end - next.span.end;
    if (overrun <= kRoundingNs) {
      const Ns shared = kernel.span.end - next.span.begin;
      overruns.half_covered += shared > kRoundingNs && shared > kernel.span.length() / 2 ? 1U : 0U;
      continue;
    }
    ++overruns.out_of_order;
    const bool outlasts_several = i + kMostOutlasted < stream.size() &&
                                  stream[i + kMostOutlasted]->span.end < kernel.span.end;
    if (overrun <= kMostOverrunNs && !outlasts_several) continue;
    kernel.span.end = next.span.begin;
    ++overruns.clipped;
  }
}

std::size_t clip_overruns(DeviceActivity& device, std::vector<std::string>& notes) {
  std::map<TextId, std::vector<Kernel*>> streams;
  for (auto* const list : {&device.kernels, &device.copies}) {
    for (Kernel& each : *list) {
      if (each.has_own_stream) streams[each.stream].push_back(&each);
    }
  }
  Overruns overruns;
  for (auto& [name, stream] : streams) {
    sort_by(stream, [](const Kernel* each) { return each->span.begin; });
    clip_stream(stream, overruns);
  }
  // A profiler garbles a record now and then, but not one in ten.
  constexpr std::size_t kRarely = 10;
  if (overruns.out_of_order >= kRarely && overruns.out_of_order > device.kernels.size() / kRarely) {
    throw InputError(fmt::format(
        "{} of one GPU's {} kernels outlast the next of their stream, so it seems to merge several "
        "processes; give each rank's own file, or from Nsight Systems the SQLite export",
        overruns.out_of_order, device.kernels.size()));
  }
  if (overruns.half_covered >= kRarely && overruns.half_covered > device.kernels.size() / kRarely) {
    notes.push_back(fmt::format(
        "Warning: {} of one GPU's {} kernels run mostly beside the next of their own stream. "
        "Unless those are dependent launches, the file merges several ranks and these figures are "
        "wrong; give each rank's own file.",
        overruns.half_covered, device.kernels.size()));
  }
  return overruns.clipped;
}

/// Leaves out what has lost its time, and devices without kernels; sorts the kernels by start, and
/// clips those that overran their stream. Notes each. Throws InputError where a stream holds the
/// kernels of several processes.
void mend_times(GpuTrace& trace) {
  std::size_t clipped = 0;
  for (auto& [id, device] : trace.devices) {
    trace.unread_kernels += drop_lost_times(device, trace.profiler);
    sort_by(device.kernels, [](const Kernel& each) { return each.span.begin; });
    clipped += clip_overruns(device, trace.notes);
  }
  std::erase_if(trace.devices, [](const auto& entry) { return entry.second.kernels.empty(); });
  if (trace.unread_kernels > 0) {
    trace.notes.push_back(counted(trace.unread_kernels, "kernel") +
                          " left out for lack of a time, a device or a name.");
  }
  if (clipped > 0) {
    trace.notes.push_back(counted(clipped, "kernel") +
                          " clipped at the start of the next: the recorded duration overran later "
                          "kernels of the same stream.");
  }
}

namespace fs = std::filesystem;

struct Dialect {
  const char* writer;
  std::unique_ptr<ChromeDialect> events;
  bool in_order_of_time = false;  // so that a part of a file is a shorter trace
};

/// The first that recognises a file reads it.
auto chrome_dialects(Detail detail) {
  return std::to_array<Dialect>({{"the PyTorch profiler", std::make_unique<PytorchEvents>(detail)},
                                 {"Horovod", std::make_unique<HorovodEvents>(), true},
                                 {"BytePS", std::make_unique<BytepsEvents>()},
                                 {"XLA's profiler", std::make_unique<XlaEvents>()}});
}

/// A file, and its first block.
struct Opened {
  const fs::path& path;
  TraceSource source;
  std::string start = {};
};

/// BytePS keeps the local rank only in the name of the folder.
Trace with_rank_from_folder(Trace trace, const fs::path& path) {
  if (auto* const timeline = std::get_if<CommTimeline>(&trace); timeline && !timeline->rank) {
    const auto rank = parse_id(absolute(path).parent_path().filename().string());
    if (path.filename() == kBytepsFile && rank && *rank >= 0 && *rank < 1024)
      timeline->rank = static_cast<int>(*rank);
  }
  return trace;
}

Trace read_chrome_trace(Opened& file, Detail detail) {
  const auto dialects = chrome_dialects(detail);
  const ChromeFile read =
      read_chrome_file(file.source, std::move(file.start), [&](const ChromeEvent& event) {
        for (const Dialect& dialect : dialects) dialect.events->add(event);
      });
  std::vector<std::string> writers;
  for (const Dialect& dialect : dialects) {
    writers.emplace_back(dialect.writer);
    if (!dialect.events->recognised()) continue;
    if (read.unterminated && !dialect.in_order_of_time)
      throw InputError("it is truncated: it ends inside the list of events");
    Trace trace = with_rank_from_folder(dialect.events->finish(read.header), file.path);
    std::visit(
        [&](auto& each) {
          each.notes.insert(each.notes.end(), read.notes.begin(), read.notes.end());
        },
        trace);
    return trace;
  }
  if (read.damaged_events > 0)
    throw InputError("its JSON is damaged: " + counted(read.damaged_events, "event") +
                     " cannot be read, and no other is of use");
  throw NotATrace("it holds no events of " + one_of_text(writers));
}

Trace read_database(Opened& file, Detail detail) {
  if (file.source.is_gzipped() || !is_regular_file(file.path))
    throw InputError("SQLite cannot read a packed or piped database; unpack it to a file");
  return read_nsight(file.path, detail);
}

bool is_nsight_report(const Opened& file) {
  const bool is_json = file.start.starts_with('{') || file.start.starts_with('[');
  return file.start.starts_with("NVIDIA Tegra Profiler Report") ||
         (!is_json && (file.path.extension() == ".nsys-rep" || file.path.extension() == ".qdrep"));
}

struct TraceFormat {
  bool (*sniff)(const Opened&);
  Trace (*read)(Opened&, Detail);  // or says how to convert it
};

/// The first that fits reads a file. The last says what is wrong with any other.
constexpr TraceFormat kFormats[] = {
    {[](const Opened& file) { return file.start.starts_with("SQLite format 3"); }, read_database},
    {[](const Opened& file) { return file.start.starts_with("PK\x03\x04"); },
     [](Opened&, Detail) -> Trace { throw NotATrace("it is a zip archive; unpack it"); }},
    {is_nsight_report,
     [](Opened& file, Detail) -> Trace {
       throw NotATrace(
           "it is a Nsight Systems report; convert it with: nsys export --type sqlite " +
           shell_word(file.path.string()));
     }},
    {[](const Opened& file) { return file.path.string().ends_with(".xplane.pb"); },
     [](Opened&, Detail) -> Trace {
       throw NotATrace(
           "it is XLA's binary profile; give the .trace.json.gz that is written beside it");
     }},
    {[](const Opened& file) { return is_nsys_stats(file.start); },
     [](Opened& file, Detail) -> Trace {
       return read_nsys_csv(file.source, std::move(file.start));
     }},
    {[](const Opened&) { return true; }, read_chrome_trace},
};

Trace read_by_content(const fs::path& path, Detail detail) {
  Opened file{path, TraceSource(path)};
  file.source.append_to(file.start);
  return std::ranges::find_if(kFormats,
                              [&](const TraceFormat& format) { return format.sniff(file); })
      ->read(file, detail);
}

Trace finished(Trace trace, const ReadOptions& options) {
  if (auto* const gpu = std::get_if<GpuTrace>(&trace)) {
    mend_times(*gpu);
    if (gpu->devices.empty())
      throw InputError("none of its kernels has a start, a duration and a device");
    mark_communication(*gpu, options.comm);
    link_trace(*gpu);
  }
  return trace;
}

}  // namespace

Trace read_trace(const fs::path& path, const ReadOptions& options) {
  const auto explained = [&](const std::exception& error) {
    return printable(fmt::format("cannot read {}: {}", path.string(), error.what()));
  };
  try {
    return finished(read_by_content(path, options.detail), options);
  } catch (const NotATrace& error) {
    throw NotATrace(explained(error));
  } catch (const InputError& error) {
    throw InputError(explained(error));
  }
}

}  // namespace overlap
