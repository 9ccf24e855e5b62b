#pragma once

#include "bench/policies/buckets.hpp"
#include "harness/model/plan.hpp"
#include "harness/output/report.hpp"

namespace overlap::inline policies {

Report buckets_report(const Model& model, const PolicySpec& policy, const Job& job,
                      const std::vector<Bucket>& buckets, const std::vector<std::string>& notes);

}  // namespace overlap::inline policies
