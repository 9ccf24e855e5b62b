#pragma once

#include "bench/predict/prediction.hpp"
#include "bench/predict/sources.hpp"

namespace overlap::inline predict {

/// What a reader must know before the figures.
std::vector<std::string> prediction_notes(const Basis& basis, const Sources& sources,
                                          const Forecast& forecast);

/// A scenario's best policy, and its gain.
std::string prediction_conclusion(const Basis& basis, const Scenario& scenario,
                                  const Scenario& as_measured);

std::string what_if_name(const WhatIf& what_if);
std::string bucket_name(const PolicySpec& policy);

}  // namespace overlap::inline predict
