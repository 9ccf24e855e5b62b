#pragma once

#include "harness/cases/model.hpp"
#include "harness/config/settings.hpp"

// What `explain --model` makes of a model.
namespace overlap {

/// Gives the sweep each layer's kernels as one call, and unless it has a size, that of a DDP
/// bucket. Throws InputError.
void add_layers(const Model& model, Sweep& sweep);

/// Names the layers that run this call, which lost `lost_us` beside the collective.
std::string worst_layer_note(const Model& model, const ComputeSpec& call, double lost_us);

}  // namespace overlap
