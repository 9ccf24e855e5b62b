#pragma once

#include "bench/session/session.hpp"

namespace overlap {

/// Contest by contest, saving each. All ranks call this together.
void measure_sweep(Session& session);

}  // namespace overlap
