#pragma once

#include "harness/base/names.hpp"
#include "harness/base/units.hpp"

namespace overlap::inline model {

/// `none` is a case that replays no model.
enum class PolicyKind {
  none,
  serial,
  per_tensor,
  ddp,
  horovod,
  bytescheduler,
  byteps,
  xla,
  deepspeed,
  megatron
};

inline Names<PolicyKind> spellings_of(PolicyKind /*tag*/) {
  using enum PolicyKind;
  return {"policy",
          {{"serial", serial},
           {"per-tensor", per_tensor},
           {"ddp", ddp},
           {"horovod", horovod},
           {"bytescheduler", bytescheduler},
           {"byteps", byteps},
           {"xla", xla},
           {"deepspeed", deepspeed},
           {"megatron", megatron}}};
}

/// A framework and its settings. Each is 0 for the framework's own default. Sizes are bytes of
/// uncompressed gradient, whatever unit the framework counts in.
struct PolicySpec {
  PolicyKind kind = PolicyKind::none;
  Bytes bucket = 0;     // the cap, threshold or partition size
  double cycle_us = 0;  // Horovod's
  Bytes credit = 0;     // what ByteScheduler and BytePS may have in flight

  bool operator==(const PolicySpec&) const = default;
};

enum class Compress { none, fp16 };

inline Names<Compress> spellings_of(Compress /*tag*/) {
  return {"compression", {{"none", Compress::none}, {"fp16", Compress::fp16}}};
}

}  // namespace overlap::inline model
