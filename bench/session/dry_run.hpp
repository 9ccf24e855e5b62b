#pragma once

#include <string>
#include <vector>

#include "harness/model/plan.hpp"
#include "harness/output/report.hpp"

namespace overlap::inline session {

Report dry_run_report(const Plan& plan);

}  // namespace overlap::inline session
