#pragma once

#include <vector>

#include "harness/cases/machine.hpp"
#include "harness/ranks/group.hpp"

namespace overlap {

using Cores = std::vector<int>;

/// Divides cores among the ranks of one host, given the cores each may use. Ranks with the same
/// choice split it evenly; where they outnumber its cores, each takes one in turn.
std::vector<Cores> share_cores(const std::vector<Cores>& choices);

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
