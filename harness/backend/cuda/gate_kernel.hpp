#pragma once

#include <cstdint>

namespace overlap {

/// In mapped host memory.
struct GateFlags {
  int open;
  int timed_out;
};

struct GateArguments {
  volatile GateFlags* flags;
  std::uint64_t limit_ns;
};

/// For cudaLaunchKernel: one thread that spins until `open` is set, or sets `timed_out` at the
/// limit.
const void* gate_kernel();

/// Likewise: one thread that spins for its std::uint64_t argument's nanoseconds.
const void* hold_kernel();

}  // namespace overlap
