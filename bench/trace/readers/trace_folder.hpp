#pragma once

#include <functional>
#include "bench/trace/readers/trace_file.hpp"

namespace overlap {

/// Reads files, and the traces in folders, one at a time and in the natural order of their names,
/// for as long as `visit` returns true. A folder without a trace stands for its subfolders. Returns
/// notes on what else the folders held.
std::vector<std::string> for_each_trace(
    const std::vector<std::string>& paths, const ReadOptions& options,
    const std::function<bool(Trace&, const std::string& file)>& visit);

}  // namespace overlap
