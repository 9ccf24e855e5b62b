#pragma once

#include "bench/report/reported_run.hpp"

namespace overlap {

/// One page that needs no other file. Several runs share its charts.
std::string html_report(const std::vector<ReportedRun>& runs);

/// The page around its data, which CMake puts together from html/ and Vega's package.
extern const char* const kPageBeforeData;
extern const char* const kPageAfterData;

}  // namespace overlap
