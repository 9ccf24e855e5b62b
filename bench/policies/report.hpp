#pragma once

#include "bench/policies/buckets.hpp"
#include "harness/model/plan.hpp"

namespace overlap::inline policies {

/// What `buckets` prints. CSV has no place for the notes.
std::string buckets_report(const Model& model, const PolicySpec& policy, const Job& job,
                           const std::vector<Bucket>& buckets,
                           const std::vector<std::string>& notes, Format format);

}  // namespace overlap::inline policies
