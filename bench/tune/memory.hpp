// What the job would hold on each rank. The replay holds far less, so it fits where the job cannot.
#pragma once

#include "bench/policies/buckets.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

/// Weights, gradients and buffers. Known for FSDP2 only.
double memory_of(const Case& item, const Model& model, const Job& job);

/// The same with the optimizer's state, for any framework. A model says nothing of activations.
double peak_of(const Case& item, const Model& model, const Job& job, const Method& method);

}  // namespace overlap
