#pragma once

#include "bench/session/session.hpp"

namespace overlap::inline tune {

/// Races the candidates. All ranks call this together.
void measure_settings(Session& session);

}  // namespace overlap::inline tune
