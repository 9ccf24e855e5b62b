#pragma once

#include <map>

#include "harness/measure/arm_runner.hpp"

// Counts that depend on timings. The ranks agree on each, or they would issue different work.
namespace overlap {

/// The frozen results of `--calls auto`, by pilot_key, and those of `--release throughout`.
using PilotCalls = std::map<std::string, int>;

/// The same for cases that should do the same compute: those with one kernel, collective and total.
std::string pilot_key(const Case& item);

/// Times the kernel and one collective of `total`, and returns auto_calls for them.
int run_pilot(const RankContext& context, ArmRunner& runner, const Work& whole);

/// One collective of `bytes`, of the case's kind, alone. Throws Unsupported.
double time_one_collective(const RankContext& context, const Case& item, Bytes bytes);

/// How often the work's messages must be sent to outlast its calls, as a power of two.
int fit_repeats(const Group& group, ArmRunner& runner, const Work& work);

/// For Work::calls_per_message. It is 0 where the messages are too few to keep the host from the
/// calls.
double time_message_in_calls(const RankContext& context, ArmRunner& runner, const Work& work);

/// Lengthens the load's train of bursts until it outlasts the work. False if it never does.
bool fit_bursts(const Group& group, ArmRunner& runner, Work& work);

}  // namespace overlap
