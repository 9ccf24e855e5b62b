#pragma once

#include "harness/measure/agreement.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

/// Changes the plan's cases for what only connected ranks can know. `saved` are the cases of the
/// run that is being resumed, if there is one. Returns a note on the change, or nothing. All ranks
/// call it together.
using FitPlan = std::string (*)(const RankContext&, const Machine&, const std::vector<Case>& saved,
                                Plan&);

/// The FitPlan of --fit-link.
std::string fit_sizes(const RankContext& context, const Machine& machine,
                      const std::vector<Case>& saved, Plan& plan);

}  // namespace overlap
