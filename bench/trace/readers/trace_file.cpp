#include "bench/trace/readers/trace_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <array>
#include <memory>
#include "bench/trace/mend_times.hpp"
#include "bench/trace/readers/byteps.hpp"
#include "bench/trace/readers/chrome_file.hpp"
#include "bench/trace/readers/horovod.hpp"
#include "bench/trace/readers/nsight.hpp"
#include "bench/trace/readers/nsys_csv.hpp"
#include "bench/trace/readers/pytorch.hpp"
#include "bench/trace/readers/xla.hpp"

namespace overlap {
namespace {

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
