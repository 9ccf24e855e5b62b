#pragma once

#include "bench/session/session.hpp"

namespace overlap {

/// Races the candidates. All ranks call this together.
void measure_settings(Session& session);

/// The FitPlan of tune. A limit that NCCL would not reach is the default under another name, and
/// would be advised whenever noise favoured it.
std::string drop_idle_cta_limits(const RankContext& context, const Machine& machine,
                                 const std::vector<Case>& saved, Plan& plan);

}  // namespace overlap
