#pragma once

#include "bench/session/session.hpp"

namespace overlap {

/// Races the candidates. All ranks call this together.
void measure_settings(Session& session);

}  // namespace overlap
