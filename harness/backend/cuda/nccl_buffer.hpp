#pragma once

#include "harness/backend/cuda/cuda_memory.hpp"
#include "harness/backend/cuda/nccl_communicator.hpp"

namespace overlap {

/// Memory from NCCL's allocator, registered with one communicator, which must outlive it.
class NcclBuffer final : public DeviceMemory {
 public:
  /// All ranks call this together. If one cannot register it, all throw Unsupported.
  NcclBuffer(const Group& group, ncclComm_t communicator, Buffers kind, Bytes size,
             cudaStream_t stream);
  NcclBuffer(const NcclBuffer&) = delete;
  NcclBuffer& operator=(const NcclBuffer&) = delete;
  ~NcclBuffer() override { release(); }

  std::byte* data() const override { return static_cast<std::byte*>(memory_); }

  /// Throws Unsupported.
  static void require_support(Buffers kind);

 private:
  void release() noexcept;

  ncclComm_t communicator_;
  bool is_window_;
  void* memory_ = nullptr;
  void* registration_ = nullptr;
};

}  // namespace overlap
