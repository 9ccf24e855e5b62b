#pragma once

#include "bench/session/gate.hpp"
#include "harness/config/command_line.hpp"
#include "harness/config/expand.hpp"

namespace overlap {

// What the commands that measure do in the front program.

/// With the back end chosen, and no cases yet.
Plan plan_for(const Invocation& invocation);

/// Checks where results go, chooses the ranks, calls `add_cases`, and then lists the cases or
/// starts the workers. Returns the exit code.
int start_measuring(const Invocation& invocation, void (*add_cases)(const Invocation&, Plan&),
                    const Gate& gate = {});

/// The same command, finishing the run in `folder`.
std::string resuming_command(const Invocation& invocation, const std::string& folder);

/// Adds those that pass --benchmark_filter.
void add_to_plan(const Expansion& expansion, const Invocation& invocation, Plan& plan);

/// Launches stay slower in a process that CUPTI has once watched, and live cases would feel that.
bool can_observe_freely(const Plan& plan);

}  // namespace overlap
