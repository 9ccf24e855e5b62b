#pragma once

#include "harness/config/command_line.hpp"

// Each returns the exit code.
namespace overlap {

int compare_command(const Invocation& invocation);
int report_command(const Invocation& invocation);

/// These complete the plan, and start the workers.
int run_command(const Invocation& invocation, Plan& plan);
int doctor_command(const Invocation& invocation, Plan& plan);

}  // namespace overlap
