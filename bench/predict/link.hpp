#pragma once

#include <map>
#include <vector>

#include "harness/base/units.hpp"

namespace overlap {

/// Between the two nearest entries, and level beyond the ends.
double interpolate(const std::map<double, double>& curve, double at);

/// A model's last small bucket is nearly always outside what was measured, and changes nothing.
inline constexpr double kNoticeableShare = 0.1;

/// About what TCP between two hosts takes. RDMA and NVLink take less.
inline constexpr double kAssumedHopUs = 25;

/// How long an all-reduce takes alone. docs/predict.md gives the formulas.
class Link {
 public:
  /// Times at each size, of which the median counts. Throws InputError where it cannot be a link.
  Link(const std::map<Bytes, std::vector<double>>& times_us, int ranks);

  /// A ring that reaches the whole of this rate, with kAssumedHopUs for each of its steps.
  static Link assumed(double rate, int ranks);

  bool is_assumed() const { return assumed_; }
  double time_us(Bytes bytes) const;
  int ranks() const { return ranks_; }
  Bytes smallest() const { return static_cast<Bytes>(curve_.begin()->first); }
  Bytes largest() const { return static_cast<Bytes>(curve_.rbegin()->first); }
  /// The best bus bandwidth at any size.
  double peak_rate() const;
  /// Throws InputError for a size far beyond a curve that latency still bounds.
  void require_reach(Bytes bytes) const;
  /// Throws InputError where much of a step travels far below sizes that hide the latency.
  void require_latency(const std::vector<Bytes>& sizes) const;

  /// As a ring of that many ranks, over the same wires.
  Link with_ranks(int ranks) const;
  /// Only the time that the bytes need at the peak rate changes.
  Link with_peak_rate(double rate) const;

 private:
  double peak_bytes_per_us() const;
  double latency_us() const;

  std::map<double, double> curve_;
  int ranks_;
  bool assumed_ = false;
};

}  // namespace overlap
