#pragma once

#include "bench/session/session.hpp"

namespace overlap {

/// The case that suffers most, and then its stand-ins beside it. All ranks call this together.
void measure_causes(Session& session);

}  // namespace overlap
