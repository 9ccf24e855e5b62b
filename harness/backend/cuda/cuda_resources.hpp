#pragma once

#include <cuda_runtime_api.h>
#include <atomic>
#include <memory>
#include <string>
#include <type_traits>

#include "harness/backend/backend.hpp"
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

/// Copies go through `stream`, since non-blocking streams do not wait for the null stream.
class DeviceMemory : public Buffer {
 public:
  Bytes size() const final { return size_; }
  void write(Bytes offset, std::span<const std::byte> bytes) final;
  void read(Bytes offset, std::span<std::byte> bytes) const final;
  void poison() final;

 protected:
  DeviceMemory(Bytes size, cudaStream_t stream) : size_(size), stream_(stream) {}

 private:
  Bytes size_;
  cudaStream_t stream_;
};

class DeviceBuffer final : public DeviceMemory {
 public:
  DeviceBuffer(Bytes size, cudaStream_t stream);
  std::byte* data() const override { return static_cast<std::byte*>(memory_.get()); }

 private:
  Owned<void*, cudaFree> memory_;
};

/// Page-locked, zeroed host memory that the device can address too.
using PinnedMemory = Owned<void*, cudaFreeHost>;
PinnedMemory allocate_pinned(Bytes size);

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
