#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <memory>
#include <string>
#include <type_traits>

#include "harness/ranks/watchdog.hpp"

namespace overlap {

/// Set by the first failure. Releasing a handle can wait for the device, which may now be waiting
/// for a peer for ever, so from then on owners leave their handles to the end of the process.
inline std::atomic<bool> device_abandoned = false;

/// Throws RunError.
[[noreturn]] void fail_device(const std::string& message);

void check_status(cudaError_t status, const char* call);

template <auto Release>
struct Releaser {
  void operator()(auto* handle) const noexcept {
    if (!device_abandoned) static_cast<void>(Release(handle));
  }
};

/// The move-only owner of a CUDA, cuDNN, cuBLASLt or NCCL handle.
template <typename Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

}  // namespace overlap

/// Calls a function of any NVIDIA library for which check_status is overloaded.
#define OVERLAP_CHECK(function, ...) \
  ::overlap::check_status((::overlap::LibraryCall(#function), function(__VA_ARGS__)), #function)

/// The same for a function that returns a handle through its first argument, which goes to `owner`.
#define OVERLAP_CREATE(owner, function, ...)                                      \
  do {                                                                            \
    typename std::remove_reference_t<decltype(owner)>::pointer created = nullptr; \
    OVERLAP_CHECK(function, &created __VA_OPT__(, ) __VA_ARGS__);                 \
    (owner).reset(created);                                                       \
  } while (false)
