#include "bench/trace/readers/trace_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "bench/trace/readers/byteps.hpp"
#include "bench/trace/readers/chrome_file.hpp"
#include "bench/trace/readers/horovod.hpp"
#include "bench/trace/readers/nsight.hpp"
#include "bench/trace/readers/pytorch.hpp"

namespace overlap::inline trace {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBytepsFile = "comm.json";

Trace read_chrome_trace(TraceSource& source, std::string start, Detail detail) {
  PytorchEvents pytorch(detail);
  HorovodEvents horovod;
  BytepsEvents byteps;
  const ChromeFile file = read_chrome_file(source, std::move(start), [&](const ChromeEvent& event) {
    pytorch.add(event);
    horovod.add(event);
    byteps.add(event);
  });
  if (horovod.recognised() && !pytorch.recognised()) return horovod.finish();
  if (!pytorch.recognised() && !byteps.recognised())
    throw NotATrace("it holds no events of the PyTorch profiler, Horovod or BytePS");
  // Only Horovod writes events in order of time, so that a part of its file is a shorter trace.
  if (file.unterminated) throw InputError("it is truncated: it ends inside the list of events");
  if (pytorch.recognised()) return pytorch.finish(file.header);
  return byteps.finish();
}

Trace read_by_content(const fs::path& path, Detail detail) {
  TraceSource source(path);
  std::string start;
  source.append_to(start);
  if (start.starts_with("SQLite format 3")) {
    if (source.is_gzipped() || !is_regular_file(path))
      throw InputError("SQLite cannot read a packed or piped database; unpack it to a file");
    return read_nsight(path, detail);
  }
  if (start.starts_with("PK\x03\x04")) throw NotATrace("it is a zip archive; unpack it");
  const bool is_json = start.starts_with('{') || start.starts_with('[');
  if (start.starts_with("NVIDIA Tegra Profiler Report") ||
      (!is_json && (path.extension() == ".nsys-rep" || path.extension() == ".qdrep"))) {
    throw NotATrace("it is a Nsight Systems report; convert it with: nsys export --type sqlite " +
                    shell_word(path.string()));
  }
  Trace trace = read_chrome_trace(source, std::move(start), detail);
  // BytePS keeps the local rank only in the name of the folder.
  if (auto* const timeline = std::get_if<CommTimeline>(&trace); timeline && !timeline->rank) {
    const auto rank = parse_id(absolute(path).parent_path().filename().string());
    if (path.filename() == kBytepsFile && rank && *rank >= 0 && *rank < 1024)
      timeline->rank = static_cast<int>(*rank);
  }
  return trace;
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
