#pragma once

#include "bench/policies/buckets.hpp"

namespace overlap {

/// One period of training. It starts with the backward pass, so that the next forward pass can
/// overlap what is still in flight; FSDP2's starts with the forward pass. Its calls have no kernels
/// yet: they are the layers' backward passes, and then their forward passes, in the model's order.
/// Throws as form_buckets() does.
Program plan_step(const Model& model, const SchemeSpec& policy, const Job& job, const Pace& pace);

}  // namespace overlap
