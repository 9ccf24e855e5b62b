#pragma once

#include "harness/cases/machine.hpp"
#include "harness/ranks/group.hpp"

namespace overlap {

struct Binding {
  CpuInfo cpu;
  Bytes cache_bytes = 0;        // the last-level caches above the rank's cores
  Bytes memory_bytes = 0;       // the rank's even share of the memory that it may use
  std::vector<int> spare_cpus;  // those that the system allows and no rank is bound to
};

/// Binds the whole process to its share of the cores that the launcher allowed, preferring those of
/// `numa_node` (-1 for no preference). All ranks call this together.
Binding bind_to_cores(const Group& group, int numa_node);

}  // namespace overlap
