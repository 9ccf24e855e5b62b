#pragma once

#include "bench/advice/conclusion.hpp"
#include "bench/results/reported_run.hpp"
#include "bench/tune/tuning.hpp"

namespace overlap {

/// The answer in plain sentences.
Conclusion tuning_conclusion(const Tuning& tuning, const ReportedRun& run);

/// "ddp, bucket 4M, max-ctas 8", or "ddp, default". Variables are named where several were tried.
std::string setting_text(const Case& item, const Manifest& manifest);

/// The answer where no candidate ran.
Conclusion why_none_was_measured(const ReportedRun& run);

}  // namespace overlap
