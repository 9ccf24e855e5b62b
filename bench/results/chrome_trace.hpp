#pragma once

#include "bench/results/reported_run.hpp"

namespace overlap {

/// Throws InputError unless a trace could be written there without harming another kind of file.
/// `folder` will exist by then.
void require_trace_path(const std::filesystem::path& path, const std::filesystem::path& folder);

/// Each case's typical round, one after another, with a track for each rank and stream.
std::string chrome_trace(const ReportedRun& run);

}  // namespace overlap
