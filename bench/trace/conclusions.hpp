#pragma once

#include "bench/trace/arrivals.hpp"

namespace overlap::inline trace {

/// What limits the job and what to try, in sentences. `arrivals` is empty, or one for each device.
std::vector<std::string> trace_conclusions(const std::vector<DeviceTime>& devices,
                                           const std::vector<Arrival>& arrivals);

}  // namespace overlap::inline trace
