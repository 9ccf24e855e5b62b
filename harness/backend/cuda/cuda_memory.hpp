#pragma once

#include "harness/backend/backend.hpp"
#include "harness/backend/cuda/cuda_check.hpp"

namespace overlap {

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
