#pragma once

#include <filesystem>

#include "harness/base/units.hpp"

namespace overlap {

/// What this process can still allocate, if `processes` like it divide the host's memory and their
/// container's. The tightest of those and of its own `ulimit -v` and `-d` decides.
Bytes memory_share(std::size_t processes);

/// The least that any control group of this process, or one above it, has left. Cached files do not
/// count as used, since the kernel drops them first. /proc and /sys are looked for under `root`.
Bytes control_group_room(const std::filesystem::path& root);

}  // namespace overlap
