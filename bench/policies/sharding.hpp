#pragma once

#include "bench/policies/buckets.hpp"

namespace overlap {

/// Layers whose weights are gathered together, and whose gradients are reduced together.
struct ShardedUnit {
  Bucket gradients;  // after_layer is the last of its layers in the backward pass
  std::size_t first_layer = 0;
  Bytes elements = 0;      // padded, with the frozen ones
  Bytes stored_bytes = 0;  // of those, over all ranks
};

struct ShardedModel {
  std::vector<ShardedUnit> units;  // in the order of the forward pass
  ShardedUnit root;                // what they leave, which can be nothing
};

/// The values of the model's `unit` column that hold a parameter, in the order of the forward pass.
std::vector<std::string> block_names(const Model& model);

/// With `group` blocks in a unit, or with 0 all in the root. Throws InputError for a shape that
/// does not fit its gradient.
ShardedModel shard_model(const Model& model, int group, const Job& job);

/// That of most weights, where the model says; otherwise the gradients'.
DataType stored_type(const Model& model, const Job& job);

inline DataType gathered_type(const Model& model, const Job& job) {
  return job.param_dtype.value_or(stored_type(model, job));
}

/// What the model does not say, and what is assumed in its place.
std::vector<std::string> sharding_notes(const Model& model, const Job& job);

}  // namespace overlap
