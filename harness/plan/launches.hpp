// A launch is one start of the ranks. Values of the env axis cannot share a process, so they take
// turns over several. A gate needs several to know how much one start differs from the next.
#pragma once

#include "harness/plan/plan.hpp"

namespace overlap {

inline constexpr int kMostLaunches = 30;

/// How often the ranks are started for each of these cases, which are one contest. A gate may
/// follow such a set of launches with more sets.
int launches_for(const std::vector<Case>& contest, const Plan& plan);

/// The part of the rounds, or of the budget, that falls to one launch of a set.
Method share_of_launch(Method method, int number, int launches);

/// "launch 2/6 of NCCL_ALGO=Ring, " for a line of progress, or nothing where there is one launch.
std::string launch_label(const Plan& plan, int launches);

}  // namespace overlap
