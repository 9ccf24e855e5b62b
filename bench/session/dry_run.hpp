#pragma once

#include <string>
#include <vector>

#include "harness/model/plan.hpp"

namespace overlap::inline session {

/// What a run would do besides measuring: the variables it would set, and where it would write.
std::vector<std::string> effects_of(const Plan& plan);

std::string dry_run_report(const Plan& plan);

}  // namespace overlap::inline session
