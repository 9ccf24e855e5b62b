// Values of the env axis cannot share a process, so they take turns over several launches.
#pragma once

#include "harness/model/plan.hpp"

namespace overlap::inline model {

inline constexpr int kMostLaunches = 30;

/// How often the ranks are started for each of these cases, which are one contest.
int launches_for(const std::vector<Case>& contest, const Method& method);

/// The part of the rounds, or of the budget, that falls to one of the launches.
Method share_of_launch(Method method, int number, int launches);

/// "launch 2/6 of NCCL_ALGO=Ring, " for a line of progress, or nothing where there is one launch.
std::string launch_label(const Plan& plan, int launches);

}  // namespace overlap::inline model
