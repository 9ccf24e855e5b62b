#pragma once

#include "bench/policies/buckets.hpp"

namespace overlap::inline policies {

enum class MechanismKind { pack, cycle, partition };

/// When a packed bucket is launched.
enum class Close {
  on_reaching,  // by the gradient that brings it to the cap or beyond
  on_overflow,  // when the gradient that would not fit arrives, which is too late to hide much
  planned,      // stays within the cap, and a compiler knows its last gradient in advance
};

enum class Unit { bytes, elements };

inline constexpr Bytes kNoLimit = std::numeric_limits<Bytes>::max();

/// A framework's rules. docs/models.md says where each comes from.
struct Framework {
  MechanismKind mechanism = MechanismKind::pack;
  Unit unit = Unit::bytes;  // of the size and the credit
  Bytes size = 0;
  bool size_is_fixed = false;
  Bytes size_per_rank = 0;  // the default is the larger of this times the ranks, and `size`

  Close close = Close::on_reaching;
  Bytes first_size = 0;  // of the first bucket, unless the user sets a size
  std::size_t most_tensors = kNoLimit;
  bool rest_after_backward = false;  // the last bucket also waits for work that makes no gradient

  double cycle_us = 0;

  Bytes credit = 0;  // 0 sends in order of arrival, without limit
  bool equal_parts = false;
  bool may_overdraw = false;  // launches while any credit is left
  bool whole_pages = false;   // a page for each local GPU; credit is then whole partitions
};

const Framework& framework_of(PolicyKind kind);

using Lines = std::vector<std::string>;
struct Choice;

/// A constant of this type, in a file of frameworks/, is all that adds a policy.
struct RegisteredFramework {
  /// `paste` writes a choice in the framework's own names and units.
  RegisteredFramework(std::string_view name, int place, Lines (*paste)(const Choice&),
                      const Framework& rules) noexcept;
};

/// with_defaults(), then rounded as the framework would round it.
PolicySpec as_applied(const PolicySpec& policy, const Job& job);

/// What BytePS rounds its partition size up to a multiple of.
Bytes page_multiple(const Job& job);

}  // namespace overlap::inline policies
