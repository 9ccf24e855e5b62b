#pragma once

#include "bench/policies/buckets.hpp"

namespace overlap {

/// The pace that a model's times and a link's `rate` allow, and a note that says which it is.
Pace assumed_pace(const Model& model, SchemeKind kind, const Job& job, double rate,
                  std::vector<std::string>& notes);

}  // namespace overlap
