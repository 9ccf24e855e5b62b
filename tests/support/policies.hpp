#pragma once

#include "harness/cases/scheme.hpp"

namespace overlap {

inline constexpr SchemeKind kPerTensor{"per-tensor"};
inline constexpr SchemeKind kDdp{"ddp"};
inline constexpr SchemeKind kHorovod{"horovod"};
inline constexpr SchemeKind kByteScheduler{"bytescheduler"};
inline constexpr SchemeKind kBytePs{"byteps"};
inline constexpr SchemeKind kXla{"xla"};
inline constexpr SchemeKind kDeepSpeed{"deepspeed"};
inline constexpr SchemeKind kMegatron{"megatron"};
inline constexpr SchemeKind kMegatronSharded{"megatron-sharded"};
inline constexpr SchemeKind kDdpUnused{"ddp-unused"};
inline constexpr SchemeKind kFsdp2{"fsdp2"};

/// The Trainer and ZeRO-3 need more of a model than its layers; test_jobs.py has those.
inline std::vector<std::string> policies_for_any_model() {
  std::vector<std::string> names = policy_names();
  std::erase(names, "trainer-fsdp2");
  std::erase(names, "zero3");
  return names;
}

}  // namespace overlap
