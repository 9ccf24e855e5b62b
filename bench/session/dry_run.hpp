#pragma once

#include <string>
#include <vector>

#include "harness/output/report.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

Report dry_run_report(const Plan& plan);

}  // namespace overlap
