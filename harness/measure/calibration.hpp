#pragma once
// Counts that depend on timings. The ranks agree on each, or they would issue different work.

#include <map>
#include <string>

#include "harness/measure/runner.hpp"

namespace overlap {

/// The programs of one case, ready to run.
struct Programs {
  Program overlapped, serial;
  Program excerpt;  // of the overlapped one, for the profiler
};

/// The frozen results of `--calls auto`, by pilot_key, and those of `--release throughout`.
using PilotCalls = std::map<std::string, int>;

/// Enough calls for compute to last twice the collective and `least_us`, as a power of two.
int auto_calls(double call_us, double collective_us, double least_us);

/// For a case of one kernel. Puts the counts that it chose, and its notes, into `result`. Throws
/// Unsupported.
Programs calibrate(Runner& runner, PilotCalls& pilots, Measurement& result);

/// For a case without a collective: its load, if it has one, takes the collectives' place.
Program without_collectives(const Runner& runner, const Case& item, const Program& program);

/// One collective of `bytes`, of the case's kind, alone. Throws Unsupported.
double time_one_collective(const RankContext& context, const Case& item, Bytes bytes);

}  // namespace overlap
