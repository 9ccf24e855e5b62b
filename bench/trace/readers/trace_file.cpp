#include "bench/trace/readers/trace_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include <array>
#include <memory>
#include "bench/trace/readers/byteps.hpp"
#include "bench/trace/readers/chrome_file.hpp"
#include "bench/trace/readers/horovod.hpp"
#include "bench/trace/readers/nsight.hpp"
#include "bench/trace/readers/pytorch.hpp"

namespace overlap::inline trace {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBytepsFile = "comm.json";

struct Dialect {
  const char* writer;
  std::unique_ptr<ChromeDialect> events;
  bool in_order_of_time = false;  // so that a part of a file is a shorter trace
};

/// The first that recognises a file reads it.
auto chrome_dialects(Detail detail) {
  return std::to_array<Dialect>({{"the PyTorch profiler", std::make_unique<PytorchEvents>(detail)},
                                 {"Horovod", std::make_unique<HorovodEvents>(), true},
                                 {"BytePS", std::make_unique<BytepsEvents>()}});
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
    return with_rank_from_folder(dialect.events->finish(read.header), file.path);
  }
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
    {[](const Opened&) { return true; }, read_chrome_trace},
};

Trace read_by_content(const fs::path& path, Detail detail) {
  Opened file{path, TraceSource(path)};
  file.source.append_to(file.start);
  return std::ranges::find_if(kFormats,
                              [&](const TraceFormat& format) { return format.sniff(file); })
      ->read(file, detail);
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    std::error_code ignored;
    if (entry.path().filename().string().starts_with('.')) continue;
    if (entry.is_regular_file(ignored)) files.push_back(entry.path());
    if (fs::is_regular_file(entry.path() / kBytepsFile, ignored))
      files.push_back(entry.path() / kBytepsFile);
  }
  if (error) throw InputError(fmt::format("cannot read {}: {}", folder.string(), error.message()));
  std::ranges::sort(files, [](const fs::path& a, const fs::path& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return files;
}

}  // namespace

Trace read_trace(const fs::path& path, Detail detail) {
  const auto explained = [&](const std::exception& error) {
    return printable(fmt::format("cannot read {}: {}", path.string(), error.what()));
  };
  try {
    return read_by_content(path, detail);
  } catch (const NotATrace& error) {
    throw NotATrace(explained(error));
  } catch (const InputError& error) {
    throw InputError(explained(error));
  }
}

std::vector<std::string> for_each_trace(
    const std::vector<std::string>& paths, Detail detail,
    const std::function<bool(Trace&, const std::string& file)>& visit) {
  std::vector<std::string> notes;
  for (const std::string& path : paths) {
    std::error_code ignored;
    const bool is_folder = fs::is_directory(path, ignored);
    const std::vector<fs::path> files = is_folder ? files_in(path) : std::vector<fs::path>{path};
    std::vector<std::string> passed_over;
    std::string first_reason = "it has no files";
    for (const fs::path& file : files) {
      try {
        Trace trace = read_trace(file, detail);
        if (!visit(trace, printable(file.string()))) return notes;
      } catch (const NotATrace& error) {
        if (!is_folder) throw;
        if (passed_over.empty()) first_reason = error.what();
        passed_over.push_back(printable(file.lexically_relative(path).string()));
      }
    }
    if (passed_over.size() == files.size())
      throw InputError(fmt::format("{} holds no trace ({})", path, first_reason));
    if (passed_over.empty()) continue;
    constexpr std::size_t kMostNamed = 5;
    const std::size_t count = passed_over.size();
    passed_over.resize(std::min(count, kMostNamed));
    notes.push_back(fmt::format(
        "Passed over in {}, as not traces: {}{}.", printable(path), join(passed_over, ", "),
        count > kMostNamed ? fmt::format(" and {} more", count - kMostNamed) : ""));
  }
  return notes;
}

}  // namespace overlap::inline trace
