#include "bench/trace/readers/trace_folder.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cstring>
#include "bench/trace/readers/trace_source.hpp"

namespace overlap {
namespace {

namespace fs = std::filesystem;

using Paths = std::vector<fs::path>;
using Visit = std::function<bool(Trace&, const std::string&)>;

// JAX writes to plugins/profile/DATE, under a folder that may be one host's.
constexpr int kMostLevels = 5;

struct Listing {
  Paths files, folders;
};

Listing list_folders(const Paths& folders) {
  Listing listing;
  for (const fs::path& folder : folders) {
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
      std::error_code ignored;
      if (entry.path().filename().string().starts_with('.')) continue;
      if (entry.is_regular_file(ignored)) {
        listing.files.push_back(entry.path());
      } else if (fs::is_regular_file(entry.path() / kBytepsFile, ignored)) {
        listing.files.push_back(entry.path() / kBytepsFile);
      } else if (entry.is_directory(ignored) && !entry.is_symlink(ignored)) {
        listing.folders.push_back(entry.path());
      }
    }
    if (error)
      throw InputError(fmt::format("cannot read {}: {}", folder.string(), error.message()));
  }
  std::ranges::sort(listing.files, [](const fs::path& a, const fs::path& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return listing;
}

/// JAX's copy for Perfetto holds the events of the trace beside it.
bool is_second_copy(const fs::path& file, const Paths& files) {
  return file.filename() == "perfetto_trace.json.gz" &&
         std::ranges::any_of(files, [&](const fs::path& other) {
           return other.parent_path() == file.parent_path() &&
                  other.string().ends_with(".trace.json.gz");
         });
}

std::string some_of(std::vector<std::string> names) {
  constexpr std::size_t kMostNamed = 5;
  const std::size_t count = names.size();
  names.resize(std::min(count, kMostNamed));
  return join(names, ", ") +
         (count > kMostNamed ? fmt::format(" and {} more", count - kMostNamed) : "");
}

/// False once `visit` has had enough.
bool read_folder(const fs::path& top, const ReadOptions& options, const Visit& visit,
                 std::vector<std::string>& notes) {
  const auto relative = [&](const fs::path& path) {
    return printable(path.lexically_relative(top).string());
  };
  std::vector<std::string> passed_over;
  std::vector<std::string> read_in;
  std::string first_reason = "it has no files";
  Listing listing{.folders = {top}};
  int level = 0;
  for (; level < kMostLevels && read_in.empty(); ++level) {
    listing = list_folders(listing.folders);
    for (const fs::path& file : listing.files) {
      if (is_second_copy(file, listing.files)) continue;
      try {
        Trace trace = read_trace(file, options);
        if (!visit(trace, printable(file.string()))) return false;
        const std::string folder = relative(file.parent_path()) + "/";
        if (read_in.empty() || read_in.back() != folder) read_in.push_back(folder);
      } catch (const NotATrace& error) {
        if (passed_over.empty()) first_reason = error.what();
        passed_over.push_back(relative(file));
      }
    }
  }
  const std::string name = printable(top.string());
  if (read_in.empty()) throw InputError(fmt::format("{} holds no trace ({})", name, first_reason));
  if (level > 1) notes.push_back(fmt::format("Read from within {}: {}.", name, some_of(read_in)));
  if (!passed_over.empty())
    notes.push_back(
        fmt::format("Passed over in {}, as not traces: {}.", name, some_of(passed_over)));
  return true;
}

}  // namespace

std::vector<std::string> for_each_trace(const std::vector<std::string>& paths,
                                        const ReadOptions& options, const Visit& visit) {
  std::vector<std::string> notes;
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) {
      if (!read_folder(path, options, visit, notes)) break;
    } else if (Trace trace = read_trace(path, options); !visit(trace, printable(path))) {
      break;
    }
  }
  return notes;
}

}  // namespace overlap
