#pragma once

#include <vector>
#include "harness/base/host_clock.hpp"

namespace overlap {

/// Watches how much of these CPUs goes to other processes, or to other virtual machines.
class OtherLoad {
 public:
  explicit OtherLoad(std::vector<int> cpus) : cpus_(std::move(cpus)) {}

  /// How many CPUs they have kept busy on average, since this was made.
  double cores() const;

 private:
  double seconds_of_others() const;

  std::vector<int> cpus_;
  Stopwatch since_;
  double at_first_ = seconds_of_others();
};

}  // namespace overlap
