#pragma once

#include "bench/trace/analysis/diagnosis.hpp"

namespace overlap {

/// What limits the job and what to try, in sentences. `arrivals` is empty, or one for each device.
std::vector<std::string> trace_conclusions(const std::vector<DeviceTime>& devices,
                                           const std::vector<Arrival>& arrivals);

/// Names what looks like communication and was not counted.
std::vector<std::string> uncounted_lines(const std::vector<DeviceTime>& devices);

}  // namespace overlap
