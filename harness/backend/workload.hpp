#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "harness/core/case.hpp"
#include "harness/core/timeline.hpp"

namespace overlap {

/// A compute kernel with its tensors, set up and already launched once.
class Workload {
 public:
  virtual ~Workload() = default;
  /// Enqueues one call on the compute lane.
  virtual void launch() = 0;
  virtual void poison_outputs() = 0;
  /// Describes a wrong output of the last call, or is empty.
  virtual std::string find_error() const = 0;
  /// What a reader of the results should know about how this kernel ran.
  virtual std::vector<std::string> notes() const { return {}; }
};

/// Synthetic contention: a train of pulses on each of its lanes, or host threads if it has none.
class Load {
 public:
  virtual ~Load() = default;
  virtual int lanes() const = 0;
  /// Before a run, while it is still safe to allocate.
  virtual void prepare(int /*pulses*/, Bytes /*pulse_bytes*/) {}
  /// Enqueues one pulse on the first or second load lane.
  virtual void launch(int /*lane*/) {}
  /// Just before the gate opens.
  virtual void start() {}
  /// After the run: the mean load achieved until the work ended, in load_unit().
  virtual double finish(const Timeline& timeline) = 0;
  virtual std::vector<std::string> notes() const { return {}; }
};

/// A back end's kernels, which the programs hand to the harness. Both may throw Unsupported.
struct Kernels {
  std::function<std::unique_ptr<Workload>(const ComputeSpec&)> make_workload;
  std::function<std::unique_ptr<Load>(const LoadSpec&)> make_load;
};

}  // namespace overlap
