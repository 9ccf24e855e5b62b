#pragma once

#include "harness/cases/policy_spec.hpp"

namespace overlap {

inline constexpr PolicyKind kPerTensor{"per-tensor"};
inline constexpr PolicyKind kDdp{"ddp"};
inline constexpr PolicyKind kHorovod{"horovod"};
inline constexpr PolicyKind kByteScheduler{"bytescheduler"};
inline constexpr PolicyKind kBytePs{"byteps"};
inline constexpr PolicyKind kXla{"xla"};
inline constexpr PolicyKind kDeepSpeed{"deepspeed"};
inline constexpr PolicyKind kMegatron{"megatron"};
inline constexpr PolicyKind kMegatronSharded{"megatron-sharded"};
inline constexpr PolicyKind kDdpUnused{"ddp-unused"};
inline constexpr PolicyKind kFsdp2{"fsdp2"};

}  // namespace overlap
