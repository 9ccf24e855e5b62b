#pragma once

#include "harness/figures/summary.hpp"

namespace overlap {

/// What a flag means, and what to do about it.
std::string flag_advice(Flag flag, BackendKind backend);

/// "FLAG: ADVICE" for each flag that any of the cases has.
std::vector<std::string> advice_on_flags(const std::vector<Summary>& summaries,
                                         BackendKind backend);

}  // namespace overlap
