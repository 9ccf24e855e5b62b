#pragma once

#include "bench/policies/buckets.hpp"

namespace overlap {

/// Fills one bucket after another, and gives them in launch order.
std::vector<Bucket> pack_buckets(const Model& model, const SchemeSpec& policy, const Job& job);

}  // namespace overlap
