#include "harness/base/memory_limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>

#include "harness/base/text.hpp"

namespace overlap {
namespace {

namespace fs = std::filesystem;

constexpr Bytes kUnlimited = std::numeric_limits<Bytes>::max();

Bytes left_of(Bytes limit, Bytes used) { return limit - std::min(limit, used); }

/// From a file of lines like "KEY NUMBER", or 0.
Bytes number_after(const fs::path& path, std::string_view key) {
  std::ifstream file(path);
  for (std::string word; file >> word;) {
    if (Bytes number = 0; word == key && file >> number) return number;
  }
  return 0;
}

Bytes process_room() {
  Bytes room = kUnlimited;
  for (const auto& [resource, key] : {std::pair(RLIMIT_AS, "VmSize:"), {RLIMIT_DATA, "VmData:"}}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      room = std::min(room, left_of(limit.rlim_cur, kKiB * number_after("/proc/self/status", key)));
  }
  return room;
}

/// The names are those of the kernel's admin-guide/cgroup-v2 and cgroup-v1/memory.
struct Hierarchy {
  const char* controller;  // as /proc/self/cgroup lists it
  const char* folder;
  const char* limit_file;
  const char* used_key;
};

constexpr Hierarchy kHierarchies[] = {
    {"", "sys/fs/cgroup", "memory.max", "anon"},
    {"memory", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"}};

/// A container may see the host's path and its own group at the top, so every level is tried.
Bytes room_along(const fs::path& top, fs::path group, const Hierarchy& hierarchy) {
  Bytes room = kUnlimited;
  for (;; group = group.parent_path()) {
    if (Bytes limit = 0; std::ifstream(top / group / hierarchy.limit_file) >> limit) {
      const Bytes used = number_after(top / group / "memory.stat", hierarchy.used_key);
      room = std::min(room, left_of(limit, used));
    }
    if (group.empty()) return room;
  }
}

}  // namespace

Bytes control_group_room(const fs::path& root) {
  Bytes room = kUnlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    for (const Hierarchy& each : kHierarchies) {
      if (std::ranges::count(split(controllers, ','), each.controller) == 0) continue;
      room = std::min(room, room_along(root / each.folder, fs::path(path).relative_path(), each));
    }
  }
  return room;
}

Bytes memory_share(std::size_t processes) {
  const auto physical = static_cast<Bytes>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(process_room(), std::min(physical, control_group_room("/")) / processes);
}

}  // namespace overlap
