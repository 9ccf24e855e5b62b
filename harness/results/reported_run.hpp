#pragma once

#include <string>
#include <vector>

#include "harness/results/saved_run.hpp"

namespace overlap::inline results {

struct ReportedRun {
  std::string name;
  Manifest manifest;
  std::vector<Summary> summaries;
};

ReportedRun summarise_run(const std::string& name, const SavedRun& saved);

}  // namespace overlap::inline results
