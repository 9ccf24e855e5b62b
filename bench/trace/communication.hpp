#pragma once

#include <functional>
#include "bench/trace/gpu_trace.hpp"

namespace overlap {

/// Picks out more kernels or copies by name. May be empty.
using NameFilter = std::function<bool(const std::string&)>;

/// Throws InputError for a pattern that is no regular expression.
NameFilter matching_any(const std::vector<std::string>& patterns);

/// Tells communication from compute: by an event's own metadata or the annotation over it, then by
/// known names, then by `also`. Copies that are communication move among the kernels.
void mark_communication(GpuTrace& trace, const NameFilter& also);

}  // namespace overlap
