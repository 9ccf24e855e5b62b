#pragma once

#include <map>
#include <vector>

#include "bench/policies/simulate.hpp"
#include "harness/base/units.hpp"
#include "harness/contest/factors.hpp"

namespace overlap {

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

  /// The most latency that the curve can be hiding, or 0 if it shows one. A link that is held to a
  /// rate earns credit while a collective starts up, so the start takes no time until it is faster.
  double hidden_latency_us() const;

  /// As a ring of that many ranks, over the same wires.
  Link with_ranks(int ranks) const;
  /// Only the time that the bytes need at the peak rate changes, and none falls below the latency.
  Link with_peak_rate(double rate) const;

 private:
  double peak_bytes_per_us() const;
  double latency_us() const;

  std::map<double, double> curve_;
  int ranks_;
  bool assumed_ = false;
};

// What a prediction takes from a result folder.

/// How compute and an all-reduce slowed each other, by the size of the all-reduce.
class Contention {
 public:
  Contention() = default;
  /// With `sleeps`, a thread on compute's own core moves the bytes, and sleeps while it waits.
  explicit Contention(bool sleeps) : sleeps_(sleeps) {}

  /// A case that sent `bytes_sent` in collectives of about `size`. One in which the two hardly met,
  /// or a load ran beside them, is left out.
  void add(const Summary& summary, double size, double bytes_sent);

  bool known() const { return !points_.empty(); }
  Bytes smallest() const { return static_cast<Bytes>(points_.begin()->first); }
  Bytes largest() const { return static_cast<Bytes>(points_.rbegin()->first); }
  /// On a link that is `speedup` times as fast as the measured one.
  Slowdowns beside(Bytes bytes, double solo_us, double speedup = 1) const;

 private:
  struct Point {
    std::vector<double> shares_lost;  // of compute's time while a collective is in flight
    std::vector<double> delays_us_per_byte;
  };
  double at(Bytes bytes, std::vector<double> Point::* values) const;

  std::map<double, Point> points_;
  bool sleeps_ = false;
};

/// What `tune` replayed. The model is empty for a folder of `run`.
struct Replayed {
  Model model;
  std::vector<double> layer_us;
  int ranks = 2;
  bool assumed_forward = false;
};

/// The group, nearest to the defaults, of measured all-reduces that differ in nothing but their
/// work, sizes, policy and load. Mixing two NCCL settings, say, would describe neither. `left_out`
/// counts the others.
std::vector<Summary> alike_all_reduces(const std::vector<Summary>& summaries,
                                       std::size_t& left_out);

/// The settings that a case changed, beside its policy.
Factors link_settings(Summary summary);

Contention contention_of(const std::vector<Summary>& summaries, const Replayed& replayed,
                         BackendKind backend);

/// What a framework's copies on the compute stream took; 0 where none was replayed.
double copy_us_per_byte(const std::vector<Summary>& summaries, const Replayed& replayed);

/// From the cases of `run`. Throws InputError.
Link link_of(const std::vector<Summary>& summaries, int ranks);

/// Each layer's solo time: as `tune` measured it, if this is the model that it replayed; else its
/// time_us, or the sum of its kernels' times in those cases of `run`. Throws InputError for a
/// kernel that has none.
std::vector<double> layer_times(const Model& model, const std::vector<Summary>& summaries,
                                const Replayed& replayed);

}  // namespace overlap
