#pragma once

#include <string>
#include <vector>

#include "harness/measure/runner.hpp"

namespace overlap {

/// A model's layers as calls. Layers of one shape share their kernel. A layer that is given as a
/// time becomes the GEMMs that take that long alone.
struct LayerKernels {
  std::vector<ComputeSpec> kernels;
  std::vector<Call> calls;         // as plan_step() numbers them
  std::vector<double> layer_us;    // of each layer's backward work alone, on the slowest rank
  std::vector<double> forward_us;  // as given, measured or assumed; empty without a forward pass
  std::vector<std::string> notes;
};

/// With `needs_forward`, one is assumed where the model has none. All ranks call this together.
/// Throws Unsupported on all of them, or on none.
LayerKernels fit_layers(Runner& runner, const Model& model, bool needs_forward);

/// Launches each kernel once, as the case's settings make it. Throws likewise.
void warm_up_kernels(Runner& runner, const Case& item, const std::vector<ComputeSpec>& kernels);

/// For each time, the units (by position, largest first) that add up to it. What one layer is over
/// or under is made up by the next, so that errors do not add up along the pass.
std::vector<Call> units_for(const std::vector<double>& times_us,
                            const std::vector<double>& unit_us);

}  // namespace overlap
