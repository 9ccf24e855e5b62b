#pragma once

#include "bench/policies/buckets.hpp"
#include "harness/cases/model.hpp"
#include "harness/config/sweeps.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

/// How the reason ends for which a candidate that would not fit is skipped.
inline constexpr std::string_view kLacksMemory = "that a GPU has free";

// What the job would hold on each rank. The replay holds far less, so it fits where the job cannot.

/// Weights, gradients and buffers. Known for FSDP2 only.
double memory_of(const Case& item, const Model& model, const Job& job);

/// The same with the optimizer's state, for any framework. A model says nothing of activations.
double peak_of(const Case& item, const Model& model, const Job& job, const Method& method);

/// The settings that `tune` chooses between: the sweeps' cases, a search over what they leave open,
/// and before them serial and each framework's default, less those over the memory limit. Throws
/// InputError.
Expansion expand_candidates(const std::vector<Sweep>& sweeps, const Model& model,
                            const Settings& settings);

/// Whether it keeps micro-batches' gradients in 16 bits, where its framework would reduce each at
/// once. That changes numerics.
bool starts_summing_in_16_bits(const Case& item);

/// The plan's FSDP2 candidates again, with every number of replicas that keeps whole hosts
/// together.
std::vector<Case> replicated_candidates(const Plan& plan, int hosts);

inline bool has_own_settings(const Case& item) { return item.current != Case{}.current; }

/// The same job and policy with nothing set, not even what --current says.
Case with_frameworks_defaults(const Case& item);

}  // namespace overlap
