#pragma once

#include "harness/backend/workload.hpp"
#include "harness/ranks/group.hpp"

namespace overlap {

/// Times plain loops of a back end's library calls, with no gate, schedule or streams.
struct BareLoops {
  std::function<double(Workload&, int calls)> calls_us;
  std::function<double(const std::vector<CollectiveCall>&)> collectives_us;
};

struct BareProgram {
  LoadedBackend loaded;
  BareLoops loops;
};

/// A Google Benchmark program that holds the harness to known answers. Each repetition does both
/// sides of its ratio, one after the other, so that drift cancels.
int bare_main(int argc, char** argv, BareProgram (*make)(const Group&));

}  // namespace overlap
