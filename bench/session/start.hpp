#pragma once

#include <string>
#include <vector>

#include "bench/session/workers.hpp"
#include "harness/config/command_line.hpp"
#include "harness/config/settings.hpp"
#include "harness/config/sweeps.hpp"
#include "harness/output/report.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

// What the commands that measure share in their help.

Operands config_operand();

std::string measuring_footer();

/// The flags of `run` and `explain`.
std::vector<Option> sweep_options(const Option& ranks);

/// `settings`, --dry-run and --resume, and the axes of a replayed step or of a sweep.
std::vector<Option> measuring_options(std::vector<Option> settings, SchemeFamily family);

/// A config can hold axes that the command has no flag for. Throws InputError.
void require_axes_of(SchemeFamily family, const std::vector<Sweep>& sweeps);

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
