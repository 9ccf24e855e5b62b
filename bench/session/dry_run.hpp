#pragma once

#include <vector>

#include "harness/output/report.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

/// What a run would measure and change, and how long it would take. It has a plan for each number
/// of ranks.
Report dry_run_report(const std::vector<Plan>& plans);

}  // namespace overlap
