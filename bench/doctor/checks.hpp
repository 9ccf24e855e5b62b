#pragma once

#include <string>
#include <vector>

#include "bench/session/fitness.hpp"

namespace overlap {

// What `doctor` makes of its measurements.

Finding review_transport(const std::vector<std::string>& transports, const Machine& machine);
Finding review_all_reduce(const Summary& summary, int ranks);
/// Takes a case with compute alone, in which any slowdown is noise.
Finding review_noise(const Summary& summary);
Finding review_stamps(double stamp_us, double call_us);

}  // namespace overlap
