#pragma once

#include "harness/analysis/comparison.hpp"
#include "harness/core/plan.hpp"

namespace overlap {

/// `heading` says which runs were compared.
std::string comparison_report(const Comparison& comparison, const Gate& gate, const RunFacts& facts,
                              const std::string& heading, Format format);

bool gate_failed(const Comparison& comparison, const Gate& gate);

}  // namespace overlap
