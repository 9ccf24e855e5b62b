#include "harness/ranks/binding.hpp"

#include <hwloc.h>
#include <algorithm>
#include <memory>

#include "harness/base/errors.hpp"
#include "harness/base/files.hpp"
#include "harness/base/memory_limits.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using CpuSet = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

CpuSet empty_set() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

Topology load_topology() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0 || hwloc_topology_load(topology) != 0) {
    throw RunError("hwloc cannot read this host's topology: " + system_reason());
  }
  return {topology, hwloc_topology_destroy};
}

std::vector<hwloc_obj_t> objects_on(const Topology& topology, hwloc_obj_type_t type,
                                    const CpuSet& cpus) {
  std::vector<hwloc_obj_t> found;
  hwloc_obj_t object = nullptr;
  while ((object = hwloc_get_next_obj_by_type(topology.get(), type, object)) != nullptr) {
    if (hwloc_bitmap_intersects(object->cpuset, cpus.get()) != 0) found.push_back(object);
  }
  return found;
}

std::vector<int> os_indices(const std::vector<hwloc_obj_t>& objects) {
  std::vector<int> indices;
  for (const hwloc_obj* object : objects) indices.push_back(static_cast<int>(object->os_index));
  return indices;
}

CpuSet allowed_cpus(const Topology& topology, int numa_node) {
  CpuSet allowed = empty_set();
  if (hwloc_get_cpubind(topology.get(), allowed.get(), HWLOC_CPUBIND_PROCESS) != 0) {
    throw RunError("hwloc cannot read this process's CPU binding: " + system_reason());
  }
  for (const hwloc_obj* node : objects_on(topology, HWLOC_OBJ_NUMANODE, allowed)) {
    if (static_cast<int>(node->os_index) == numa_node) {
      hwloc_bitmap_and(allowed.get(), allowed.get(), node->cpuset);
    }
  }
  return allowed;
}

/// Each local rank's list, in order.
std::vector<std::vector<int>> gather_locally(const Group& group, const std::vector<int>& numbers) {
  std::vector<std::string> mine;
  for (const int number : numbers) mine.push_back(std::to_string(number));
  const std::vector<std::string> all = group.all_gather(join(mine, ","));
  std::vector<std::vector<int>> lists;
  for (const int rank : group.local_ranks()) {
    std::vector<int>& list = lists.emplace_back();
    for (const std::string& number : split(all[static_cast<std::size_t>(rank)], ','))
      list.push_back(std::stoi(number));
  }
  return lists;
}

std::vector<int> spare_cpus(const Group& group, const Topology& topology,
                            const std::vector<int>& mine) {
  const CpuSet spare = empty_set();
  hwloc_bitmap_copy(spare.get(), hwloc_topology_get_allowed_cpuset(topology.get()));
  for (const std::vector<int>& taken : gather_locally(group, mine)) {
    for (const int cpu : taken) hwloc_bitmap_clr(spare.get(), static_cast<unsigned>(cpu));
  }
  return os_indices(objects_on(topology, HWLOC_OBJ_PU, spare));
}

Cores agree_on_share(const Group& group, const std::vector<hwloc_obj_t>& choice) {
  Cores mine;
  for (const hwloc_obj* core : choice) mine.push_back(static_cast<int>(core->logical_index));
  return share_cores(gather_locally(group, mine))[static_cast<std::size_t>(group.local_rank())];
}

Bytes last_level_cache(const Topology& topology, const CpuSet& cpus) {
  for (const hwloc_obj_type_t level : {HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L2CACHE}) {
    Bytes bytes = 0;
    for (const hwloc_obj* cache : objects_on(topology, level, cpus))
      bytes += cache->attr->cache.size;
    if (bytes > 0) return bytes;
  }
  return 0;
}

double cpu_quota() {
  std::vector<std::string> limit = split(read_first_line("/sys/fs/cgroup/cpu.max"), ' ');
  if (limit.size() != 2) {
    limit = {read_first_line("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"),
             read_first_line("/sys/fs/cgroup/cpu/cpu.cfs_period_us")};
  }
  const double quota = std::strtod(limit[0].c_str(), nullptr);
  const double period = std::strtod(limit[1].c_str(), nullptr);
  return quota > 0 && period > 0 ? quota / period : -1;
}

std::string cpu_model(const Topology& topology, const CpuSet& cpus) {
  for (hwloc_obj_t package : objects_on(topology, HWLOC_OBJ_PACKAGE, cpus)) {
    if (const char* model = hwloc_obj_get_info_by_name(package, "CPUModel")) return trim(model);
  }
  return "unknown CPU";
}

}  // namespace

std::vector<Cores> share_cores(const std::vector<Cores>& choices) {
  std::vector<Cores> shares;
  for (auto choice = choices.begin(); choice != choices.end(); ++choice) {
    const auto rivals = std::ranges::count(choices, *choice);
    const auto turn = std::count(choices.begin(), choice, *choice);
    // Equal shares, with any remainder left idle: the slowest rank sets every time.
    const auto each = std::max<std::ptrdiff_t>(1, std::ssize(*choice) / rivals);
    const auto first = choice->begin() + (turn * each % std::ssize(*choice));
    shares.emplace_back(first, first + each);
  }
  return shares;
}

Binding bind_to_cores(const Group& group, int numa_node) {
  const Topology topology = load_topology();
  const CpuSet allowed = allowed_cpus(topology, numa_node);
  const hwloc_obj_type_t unit =
      objects_on(topology, HWLOC_OBJ_CORE, allowed).empty() ? HWLOC_OBJ_PU : HWLOC_OBJ_CORE;
  const Cores share = agree_on_share(group, objects_on(topology, unit, allowed));

  const CpuSet cpus = empty_set();
  for (const int core : share) {
    const hwloc_obj* object =
        hwloc_get_obj_by_type(topology.get(), unit, static_cast<unsigned>(core));
    hwloc_bitmap_or(cpus.get(), cpus.get(), object->cpuset);
  }
  hwloc_bitmap_and(cpus.get(), cpus.get(), allowed.get());
  if (hwloc_set_cpubind(topology.get(), cpus.get(), HWLOC_CPUBIND_PROCESS) != 0) {
    throw RunError("cannot bind this rank to its cores: " + system_reason());
  }

  const std::vector<int> own_cpus = os_indices(objects_on(topology, HWLOC_OBJ_PU, cpus));
  return {.cpu = {.model = cpu_model(topology, cpus),
                  .cpus = own_cpus,
                  .cores = static_cast<int>(share.size()),
                  .numa_nodes = os_indices(objects_on(topology, HWLOC_OBJ_NUMANODE, cpus)),
                  .quota_cpus = cpu_quota()},
          .cache_bytes = last_level_cache(topology, cpus),
          .memory_bytes = memory_share(group.local_ranks().size()),
          .spare_cpus = spare_cpus(group, topology, own_cpus)};
}

}  // namespace overlap
