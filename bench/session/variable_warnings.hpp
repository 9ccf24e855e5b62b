#pragma once

#include <string>
#include <vector>

#include "harness/plan/plan.hpp"

namespace overlap {

/// About the variables of --env and the shell's NCCL_* ones: those that are misspelt, and those
/// that the back end ignores. Neither is an error, since newer NCCLs and plug-ins add names.
std::vector<std::string> variable_warnings(const Plan& plan);

/// Prints them, for a run that is about to measure.
void warn_of_variables(const Plan& plan);

}  // namespace overlap
