#pragma once

#include <map>

#include "bench/tune/step_schedule.hpp"
#include "harness/cases/model.hpp"
#include "harness/measure/schedule_runner.hpp"

namespace overlap {

/// A model's layers as kernels. Layers of one shape share their tensors. A layer that is given as a
/// time becomes the GEMMs that take that long alone. All ranks make the same calls.
class LayerWork {
 public:
  /// With `needs_forward`, one is assumed where the model has none. Throws Unsupported on all
  /// ranks, or on none.
  LayerWork(const RankContext& context, const Model& model, bool needs_forward);

  /// Makes and warms up the kernels for these options. Throws likewise.
  void prepare(const KernelOptions& options);
  void launch(const KernelOptions& options, std::size_t call) const {
    workloads_.at(options)[call]->launch();
  }

  /// Behind the gate, for the call that needs most.
  std::size_t call_room() const;
  const LayerCalls& backward() const { return backward_; }
  const LayerCalls& forward() const { return forward_; }
  /// What each layer's backward work takes alone, on the slowest rank.
  const std::vector<double>& layer_us() const { return layer_us_; }
  /// As given or assumed; empty without a forward pass.
  const std::vector<double>& forward_us() const { return forward_us_; }
  const std::vector<std::string>& notes() const { return notes_; }

  void poison_outputs(const KernelOptions& options);
  /// Of this rank.
  std::string find_error(const KernelOptions& options) const;

 private:
  std::size_t number_of(const ComputeSpec& spec);
  RunSetup setup_of(const KernelOptions& options) const;
  double time_alone_us(const LayerCalls& layers) const;
  LayerCalls gemms_for(const std::vector<double>& times_us) const;
  void fill_timed_layers(const Model& model);
  void assume_forward();

  RankContext context_;
  std::vector<ComputeSpec> specs_;  // by a call's number
  std::map<KernelOptions, std::vector<std::unique_ptr<Workload>>> workloads_;
  LayerCalls backward_, forward_;
  std::vector<double> layer_us_, forward_us_;
  std::vector<std::string> notes_;
};

/// For each time, the units (by position, largest first) that add up to it. What one layer is over
/// or under is made up by the next, so that errors do not add up along the pass.
LayerCalls units_for(const std::vector<double>& times_us, const std::vector<double>& unit_us);

}  // namespace overlap
