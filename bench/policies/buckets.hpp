#pragma once

#include <functional>

#include "harness/model/model.hpp"
#include "harness/model/policy_spec.hpp"

namespace overlap::inline policies {

/// Some or all of one layer's gradient.
struct Piece {
  std::size_t layer = 0;
  Bytes offset = 0;
  Bytes bytes = 0;

  bool operator==(const Piece&) const = default;
};

/// One collective.
struct Bucket {
  std::vector<Piece> pieces;
  /// It may start `delay_us` after this layer's backward work ends. Only a cycle makes it wait.
  std::size_t after_layer = 0;
  double delay_us = 0;
  bool copied = false;  // into a fusion buffer before the collective, and out again after it

  Bytes bytes() const;
  bool operator==(const Bucket&) const = default;
};

/// What some frameworks' rules and defaults depend on.
struct Job {
  int ranks = 2;
  DataType dtype = DataType::fp32;  // of the gradients
};

/// What a policy that reacts to time is driven by.
struct Pace {
  std::vector<double> ready_us;  // for each layer, from the start of backward
  std::function<double(Bytes)> collective_us;
};

/// From each layer's own time.
Pace pace_from(std::vector<double> layer_us, std::function<double(Bytes)> collective_us);

/// Every gradient is ready at time 0, which is all that can be said of a model without times.
Pace all_at_once(const Model& model);

/// In launch order. The same arguments give the same buckets, so ranks that agree on the pace agree
/// on the order. The pace is read only where depends_on_pace(). `after_layer` never decreases.
/// Throws InputError for a gradient of no whole elements, or over kMostMessages partitions.
std::vector<Bucket> form_buckets(const Model& model, const PolicySpec& policy, const Job& job,
                                 const Pace& pace);

bool depends_on_pace(PolicyKind kind);
/// Whether the framework lets a layer's next forward pass start once its own gradient has arrived.
/// The others wait for every gradient.
bool overlaps_forward(PolicyKind kind);

bool has_bucket_size(PolicyKind kind);
bool has_cycle(PolicyKind kind);
bool has_credit(PolicyKind kind);

/// With the framework's defaults in place of the zeros. For display: DDP's default forms other
/// buckets than the same size set explicitly, and BytePS's default credit is 0, meaning no limit.
PolicySpec with_defaults(const PolicySpec& policy, const Job& job);

/// What to set to get this policy, in the framework's own names and units, ready to paste.
std::vector<std::string> lines_to_paste(const PolicySpec& policy, Compress compress,
                                        const Job& job);

}  // namespace overlap::inline policies
