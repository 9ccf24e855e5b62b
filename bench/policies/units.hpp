#pragma once

#include "bench/policies/buckets.hpp"

namespace overlap::inline policies {

/// Layers whose weights are gathered together, and whose gradients are reduced together.
struct ShardedUnit {
  Bucket gradients;  // after_layer is the last of its layers in the backward pass
  std::size_t first_layer = 0;
};

struct ShardedModel {
  std::vector<ShardedUnit> units;  // in the order of the forward pass
  ShardedUnit root;                // what they leave, which can be nothing
};

/// The values of the model's `unit` column that hold a gradient, in the order of the forward pass.
std::vector<std::string> block_names(const Model& model);

/// With `group` blocks in a unit, or with 0 all in the root. Throws InputError for a shape that
/// does not fit its gradient.
ShardedModel shard_model(const Model& model, int group, const Job& job);

/// That of the weights as they are stored, unless the job says another.
DataType gathered_type(const Model& model, const Job& job);

/// What the model does not say, and what is assumed in its place.
std::vector<std::string> sharding_notes(const Model& model);

}  // namespace overlap::inline policies
