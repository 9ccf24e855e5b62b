#pragma once

#include "bench/policies/buckets.hpp"

namespace overlap {

/// Layers whose weights are gathered together, and whose gradients are reduced together.
struct ShardedUnit {
  Bucket gradients;  // after_layer is the last of its layers in the backward pass
  std::size_t first_layer = 0;
  Bytes elements = 0;         // padded, with the frozen ones
  Bytes stored_bytes = 0;     // of those, over all shards
  bool is_head = false;       // the Trainer's, which stays whole after forward
  bool is_embedding = false;  // the Trainer's. Its input has no gradient, so it is reduced last
};

struct ShardedModel {
  std::vector<ShardedUnit> units;  // in the order of the forward pass
  /// Whole from the start of forward to the end of backward: the root, which can be empty, and
  /// the Trainer's head where that is tied to the embedding.
  std::vector<ShardedUnit> outer;
};

/// The ranks among which one replica is sharded. Throws InputError if they do not come out even.
int shards_of(const SchemeSpec& policy, const Job& job);

/// The values of the model's `unit` column that hold a parameter, in the order of the forward pass.
std::vector<std::string> block_names(const Model& model);

/// With the policy's `group` blocks in a unit, or with 0 all in the root. Throws InputError for a
/// shape that does not fit its gradient.
ShardedModel shard_model(const Model& model, const SchemeSpec& policy, Job job);

/// That of most weights, where the model says; otherwise the gradients'.
DataType stored_type(const Model& model, const Job& job);

inline DataType gathered_type(const Model& model, const Job& job) {
  return job.param_dtype.value_or(stored_type(model, job));
}

/// What the model does not say, and what is assumed in its place.
std::vector<std::string> sharding_notes(const Model& model, const Job& job);

}  // namespace overlap
