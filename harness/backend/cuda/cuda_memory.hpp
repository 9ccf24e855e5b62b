#pragma once

#include "harness/backend/backend.hpp"
#include "harness/backend/cuda/cuda_check.hpp"

namespace overlap::inline backend {

/// Copies go through `stream`, since non-blocking streams do not wait for the null stream.
class DeviceBuffer final : public Buffer {
 public:
  DeviceBuffer(Bytes size, cudaStream_t stream);

  std::byte* data() const override { return static_cast<std::byte*>(memory_.get()); }
  Bytes size() const override { return size_; }
  void write(Bytes offset, std::span<const std::byte> bytes) override;
  void read(Bytes offset, std::span<std::byte> bytes) const override;
  void poison() override;

 private:
  Bytes size_;
  cudaStream_t stream_;
  Owned<void*, cudaFree> memory_;
};

/// Page-locked, zeroed host memory that the device can address too.
using PinnedMemory = Owned<void*, cudaFreeHost>;
PinnedMemory allocate_pinned(Bytes size);

}  // namespace overlap::inline backend
