#pragma once

#include "bench/results/reported_run.hpp"
#include "bench/tune/tuning.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// One page that needs no other file, and opens with the `report`'s answer. Several runs share its
/// charts.
std::string html_report(const std::vector<ShownFolder>& folders, const Report& report);

// Parts of its data, which bench/page/types.d.ts describes.

/// What was measured, on what and when.
Fields page_title(const std::vector<ShownFolder>& folders);

/// For each topic, its pick or its worst case against the same work without overlap.
Value::List topic_timelines(const std::vector<Summary>& summaries);

/// The default's step against the pick's, or where they are one, against the best of the others.
Value::List tuning_timelines(const Tuning& tuning, const Manifest& manifest);

}  // namespace overlap
