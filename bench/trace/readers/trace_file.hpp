#pragma once

#include <filesystem>
#include <functional>
#include "bench/trace/readers/chrome_dialect.hpp"

namespace overlap::inline trace {

/// Tells the kind of trace by its content. Throws InputError, or NotATrace.
Trace read_trace(const std::filesystem::path& path, Detail detail);

/// Reads files, and the traces in folders, one at a time and in the natural order of their names,
/// for as long as `visit` returns true. Returns a note for each folder that held other files.
std::vector<std::string> for_each_trace(
    const std::vector<std::string>& paths, Detail detail,
    const std::function<bool(Trace&, const std::string& file)>& visit);

}  // namespace overlap::inline trace
