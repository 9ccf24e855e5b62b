#pragma once

#include "bench/predict/prediction.hpp"
#include "bench/predict/sources.hpp"
#include "harness/output/report.hpp"

namespace overlap {

Report prediction_report(const Basis& basis, const Sources& sources, const Forecast& forecast);

}  // namespace overlap
