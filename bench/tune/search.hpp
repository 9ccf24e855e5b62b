#pragma once

#include "harness/figures/sample.hpp"
#include "harness/measure/schedule_runner.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

struct Search {
  std::vector<Measurement> candidates;  // in the order given
  std::vector<double> layer_us;
  std::vector<std::string> notes;
};

/// Told what is being measured.
using SearchListener = std::function<void(const std::string&)>;

/// Races these of the plan's candidates, then measures the finalists on fresh rounds. Serial and
/// the default of the user's own framework are always finalists. All ranks call this together, and
/// all get the same result.
Search search_settings(const RankContext& context, const Plan& plan,
                       const std::vector<Case>& candidates, const Method& method,
                       const SearchListener& on_progress);

}  // namespace overlap
