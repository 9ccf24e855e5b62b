#pragma once

#include "bench/policies/buckets.hpp"
#include "harness/model/plan.hpp"
#include "harness/output/report.hpp"

namespace overlap::inline policies {

Report buckets_report(const Model& model, const PolicySpec& policy, const Job& job,
                      const Pace& pace, const std::vector<std::string>& notes);

/// Every collective of a step, from the forward pass on.
Report step_report(const Model& model, const PolicySpec& policy, const Job& job, const Pace& pace,
                   const std::vector<std::string>& notes);

}  // namespace overlap::inline policies
