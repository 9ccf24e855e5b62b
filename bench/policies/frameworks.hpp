#pragma once

#include <fmt/format.h>

#include "bench/policies/buckets.hpp"

namespace overlap {

enum class MechanismKind { pack, cycle, partition, shard };

/// The order in which gradients are packed.
enum class Walk {
  as_ready,
  reverse_registration,
  registration,  // and the buckets are launched strictly from the last to the first
  by_name,
};

/// When a packed bucket is launched.
enum class Close {
  on_reaching,  // by the gradient that brings it to the cap or beyond
  on_overflow,  // when the gradient that would not fit arrives, which is too late to hide much
  planned,      // stays within the cap, and a compiler knows its last gradient in advance
};

enum class Copies {
  none,
  each_gradient,  // into its bucket when it is ready, and out after backward, on the compute stream
  fused,          // round a collective of several gradients, on its stream
};

/// How ranks that each update a share of the weights get the rest.
enum class Gathers {
  none,
  each_bucket,  // and the gradients are reduce-scattered
  all_at_once,
};

enum class Unit { bytes, elements };

/// In elements, where gradients are reduce-scattered by the bucket.
inline constexpr Bytes kParameterAlignment = 64, kBucketAlignment = 128;

inline constexpr Bytes kNoLimit = std::numeric_limits<Bytes>::max();

using Lines = std::vector<std::string>;

struct Choice;

/// A framework's rules. docs/accuracy.md says how far each is checked.
struct Framework {
  MechanismKind mechanism = MechanismKind::pack;
  Unit unit = Unit::bytes;  // of the size and the credit
  Bytes size = 0;
  bool size_is_fixed = false;
  Bytes size_per_rank = 0;  // the default is the larger of this times the ranks, and `size`
  Bytes size_step = 0;      // the size is rounded up to this for each GPU in a machine

  Walk walk = Walk::as_ready;
  Close close = Close::on_reaching;
  Bytes first_size = 0;              // of the first bucket, unless the user sets a size
  bool rest_after_backward = false;  // the last bucket also waits for work that makes no gradient

  Copies copies = Copies::none;
  Gathers gathers = Gathers::none;
  bool waits_for_previous = false;  // compute waits for one reduction before it launches the next
  bool reports_unused = false;      // an int32 for each parameter is all-reduced after the buckets

  double cycle_us = 0;

  Bytes credit = 0;  // 0 sends in order of arrival, without limit
  bool equal_parts = false;
  bool may_overdraw = false;  // launches while any credit is left
  bool credit_counts_partitions = false;

  Sync sync = Sync::last;  // by default
  bool can_choose_sync = false;
  /// In a pass of their own. Megatron's GEMMs add as they write, and ZeRO adds only a rank's share.
  bool adds_whole_gradients = true;

  /// Hugging Face's Trainer: the embedding and the head are units too, a unit is always one block,
  /// and gradients are reduced in the type of the gathers.
  bool is_trainer = false;
  bool partitions_weights = false;
  /// The same choice for a launcher's file, where the framework can be set either way.
  Lines (*other_form)(const Choice&) = nullptr;

  bool widens_bf16 = false;   // unless told otherwise, it reduces such gradients in fp32
  bool splits_model = false;  // over tensor- and expert-parallel ranks
  /// Gives each communicator its CTAs and its priority, where the framework can.
  Lines (*set_communicators)(const Case&) = nullptr;
  std::string_view condition = {};  // that jobs often have, and a replay only if the user sets it
  std::string_view caveat = {};
};

const Framework& framework_of(SchemeKind kind);

/// Serial follows the job's own framework, so that the two differ in nothing but overlap.
const Framework& rules_for(SchemeKind kind, const Job& job);

/// A constant of this type, in a file of frameworks/, is all that adds a policy.
struct RegisteredFramework {
  /// `paste` writes a choice in the framework's own names and units.
  RegisteredFramework(std::string_view name, int place, Lines (*paste)(const Choice&),
                      const Framework& rules) noexcept;
};

/// Never `usual`. Throws InputError for `shard` without replicas.
Sync sync_of(const SchemeSpec& policy, const Job& job);

/// Framework::other_form's lines, or none.
Lines other_form_to_paste(const SchemeSpec& policy, const Job& job, const Model& model);

/// with_defaults(), then rounded as the framework would round it.
SchemeSpec as_applied(const SchemeSpec& policy, const Job& job);

/// The caps of the first buckets, before the size takes over.
std::vector<Bytes> first_caps(const SchemeSpec& policy);

/// What the framework rounds its size up to a multiple of, in bytes as sent.
Bytes size_multiple(SchemeKind kind, const Job& job);

// What the files of frameworks/ write their lines to paste with.

/// What was measured, in the terms that the frameworks' settings use.
struct Choice {
  SchemeSpec given;
  SchemeSpec applied;
  Job job;
  const Model& model;

  Bytes elements(Bytes bytes) const { return bytes / element_bytes(job.dtype); }
  /// Horovod, BytePS and XLA see a gradient only after its cast, and count those bytes.
  Bytes bytes_sent() const { return job.is_halved() ? applied.bucket / 2 : applied.bucket; }
  bool is_default_size() const { return given.bucket == 0; }
  bool is_default_bytes_sent() const { return is_default_size() && !job.is_halved(); }
};

inline std::string keep_default(std::string_view setting) {
  return fmt::format("# keep the default: leave {} unset", setting);
}

template <typename Value>
std::string variable(std::string_view name, Value value, bool is_default) {
  return is_default ? keep_default(name) : fmt::format("export {}={}", name, value);
}

}  // namespace overlap
