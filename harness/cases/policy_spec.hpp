#pragma once

#include "harness/base/names.hpp"
#include "harness/base/units.hpp"

namespace overlap {

/// A file of bench/policies/frameworks, by its name. A case that replays no model has none.
struct PolicyKind {
  std::string_view name;

  auto operator<=>(const PolicyKind&) const = default;
};

inline constexpr PolicyKind kSerial{"serial"};
inline constexpr PolicyKind kDefaultPolicy{"ddp"};

/// What the engine knows of a policy.
struct PolicyListing {
  std::string_view name;
  int place;          // in lists
  bool is_framework;  // and not a fixed rule to compare frameworks with
  bool is_in_all;     // it runs on any model
};

Names<PolicyKind> spellings_of(PolicyKind /*tag*/);

/// The frameworks, and then the fixed rules.
std::vector<std::string> policy_names();

/// What `all` stands for, or else the name as it is.
std::vector<std::string> policies_named(const std::string& name);

/// A framework and its settings. Each starts as the framework's default, a size as 0. Sizes are
/// bytes of uncompressed gradient, whatever unit the framework counts in.
struct PolicySpec {
  PolicyKind kind;
  Bytes bucket = 0;                       // the cap, threshold or partition size
  double cycle_us = 0;                    // Horovod's
  Bytes credit = 0;                       // what ByteScheduler and BytePS may have in flight
  std::vector<Bytes> first_buckets = {};  // DDP's caps, before `bucket` takes over
  int group = 1;                          // FSDP2's blocks in a unit; 0 leaves all in the root
  int prefetch = 0;                       // gathers that are issued ahead of their layers
  bool reshard = true;                    // after forward

  bool operator==(const PolicySpec&) const = default;
};

enum class Compress { none, fp16 };

inline Names<Compress> spellings_of(Compress /*tag*/) {
  return {"compression", {{"none", Compress::none}, {"fp16", Compress::fp16}}};
}

}  // namespace overlap
