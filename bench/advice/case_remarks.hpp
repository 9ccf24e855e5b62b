#pragma once

#include "bench/advice/decision.hpp"
#include "harness/figures/summary.hpp"
#include "harness/output/report.hpp"

// What was seen of a case besides its figures.
namespace overlap {

using Remarks = std::vector<std::string>;

/// Each distinct line once. One that holds for only some cases names them by the `varied` factors.
Remarks remarks_on(const Contenders& cases, const Factors& varied, const RunFacts& facts);

/// Where a case did not run as it was asked to, which cannot wait for the details.
Remarks what_did_not_take_effect(const Summary& summary, const RunFacts& facts);

/// "FLAG: ADVICE" for each flag that any of the cases has.
Remarks advice_on_flags(const std::vector<Summary>& summaries, BackendKind backend);

}  // namespace overlap
