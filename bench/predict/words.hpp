#pragma once

#include "bench/predict/prediction.hpp"
#include "bench/predict/sources.hpp"

namespace overlap {

/// What the figures rest on.
std::vector<std::string> prediction_notes(const Basis& basis, const Sources& sources,
                                          const Forecast& forecast);

/// A scenario's best policy, and its gain.
std::string prediction_conclusion(const Basis& basis, const Scenario& scenario,
                                  const Scenario& as_measured);

/// It counts only the bytes on the wire.
bool is_upper_bound(const WhatIf& what_if);

std::string what_if_name(const Basis& basis, const WhatIf& what_if);
std::string setting_name(const SchemeSpec& policy);
std::string bucket_name(const SchemeSpec& policy);

}  // namespace overlap
