#pragma once

#include "harness/measure/race.hpp"

namespace overlap {

struct ReplayedSteps {
  std::vector<Measurement> cases;  // in the order given
  std::vector<double> layer_us;
  std::vector<std::string> notes;
};

/// The race of training steps of the plan's model. With `searches`, only the fastest matters. All
/// ranks call this together, and get the same cases.
ReplayedSteps race_steps(const RankContext& context, const Plan& plan,
                         const std::vector<Case>& cases, const Method& method,
                         const RaceListener& listener, bool searches);

}  // namespace overlap
