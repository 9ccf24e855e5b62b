#pragma once

#include "harness/config/command_line.hpp"
#include "harness/ranks/keeper.hpp"

// The front program's part in running a user's own kernels. It runs none of their code.
namespace overlap {

/// A kernel's arguments and the values of --env become a case's name. Throws InputError for one
/// that may be a secret.
void refuse_secrets(const Plan& plan);

/// Fills in the plan's kernel_files. A relative path is looked for beside the model or config that
/// names it, then in the current folder, then among the shipped configs. Throws InputError.
void find_kernel_files(const Invocation& invocation, Plan& plan);

bool needs_python(const Plan& plan);

/// The command of a rank that is the user's interpreter, but for the plan's path. Throws InputError
/// or RunError.
Arguments python_rank(const Settings& settings);

/// The command of a rank, changed so that no process that a user's kernel starts outlives the rank.
Arguments ending_its_children(Arguments rank, const Plan& plan);

}  // namespace overlap
