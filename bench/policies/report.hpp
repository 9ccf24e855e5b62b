#pragma once

#include "bench/policies/buckets.hpp"
#include "harness/output/report.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

Report buckets_report(const Model& model, const SchemeSpec& policy, const Job& job,
                      const Pace& pace, const std::vector<std::string>& notes);

/// Every collective of a step, from the forward pass on.
Report step_report(const Model& model, const SchemeSpec& policy, const Job& job, const Pace& pace,
                   const std::vector<std::string>& notes);

}  // namespace overlap
