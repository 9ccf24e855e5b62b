#pragma once

#include "bench/policies/simulate.hpp"
#include "bench/predict/link.hpp"
#include "harness/contest/factors.hpp"

// What a prediction takes from a result folder.
namespace overlap {

/// How compute and an all-reduce slowed each other, by the size of the all-reduce.
class Contention {
 public:
  /// A case that sent `bytes_sent` in collectives of about `size`. One in which the two hardly met,
  /// or a load ran beside them, is left out.
  void add(const Summary& summary, double size, double bytes_sent);

  bool known() const { return !points_.empty(); }
  Bytes smallest() const { return static_cast<Bytes>(points_.begin()->first); }
  Bytes largest() const { return static_cast<Bytes>(points_.rbegin()->first); }
  Slowdowns beside(Bytes bytes, double solo_us) const;

 private:
  struct Point {
    std::vector<double> shares_lost;  // of compute's time while a collective is in flight
    std::vector<double> delays_us_per_byte;
  };
  double at(Bytes bytes, std::vector<double> Point::* values) const;

  std::map<double, Point> points_;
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

Contention contention_of(const std::vector<Summary>& summaries, const Replayed& replayed);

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
