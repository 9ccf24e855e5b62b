#pragma once

#include "harness/cases/model.hpp"
#include "harness/cases/program.hpp"

namespace overlap {

using Parameters = std::vector<std::size_t>;  // by their layers

/// A pass enters a module, before the work of a layer.
struct Visit {
  Phase phase;
  std::size_t layer;
  Parameters parameters = {};     // that ZeRO-3 gathers for it
  bool reduces_together = false;  // their gradients, in that order, once the last is ready
  Parameters inside = {};         // its own, and those of the modules in it
  bool is_leaf = false;           // DeepSpeed takes it and the modules in it as one
};

/// From the model's forward_modules and backward_modules, which can be empty. Throws InputError.
std::vector<Visit> visits_of(const Model& model);

/// The layers that have a gradient, in the order in which ZeRO-3 puts them into buckets.
Parameters in_order_of_modules(const Model& model);

}  // namespace overlap
