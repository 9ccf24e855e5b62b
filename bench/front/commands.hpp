#pragma once

#include "harness/config/command_line.hpp"

// Each completes the plan, starts the workers and returns the exit code.
namespace overlap {

int run_command(const Invocation& invocation, Plan& plan);
int doctor_command(const Invocation& invocation, Plan& plan);

}  // namespace overlap
