#pragma once

#include <dlfcn.h>
#include <nccl.h>
#include <string>

#include "harness/backend/backend.hpp"
#include "harness/backend/cuda/cuda_resources.hpp"
#include "harness/ranks/group.hpp"

namespace overlap {

// What depends on which NCCL was loaded, since one program serves every version from 2.18 on.

void check_status(ncclResult_t status, const char* call);

/// As NCCL_VERSION spells it.
int nccl_version();
std::string format_nccl_version(int code);

/// A function that old versions lack, and that is therefore not linked. Check the version first.
template <typename... Arguments>
ncclResult_t call_newer(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<ncclResult_t (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name));
  if (function == nullptr) return ncclInvalidUsage;
  const LibraryCall inside(name);
  return function(arguments...);
}

/// A blocking communicator: on a non-blocking one, an event recorded after a collective can come
/// before its kernel.
class NcclCommunicator {
 public:
  /// All ranks call this together, and each joins its own group of `options.peers`.
  explicit NcclCommunicator(const Group& group, const CommunicatorOptions& options = {});
  /// Throws Unsupported.
  static void require_support(const CommunicatorOptions& options);

  void launch(const CollectiveCall& call, cudaStream_t stream);
  /// Throws if NCCL has met an error in the background.
  void poll() const;
  void abort() noexcept;

  ncclComm_t handle() const { return handle_.get(); }

 private:
  void launch_all_to_all(const CollectiveCall& call, cudaStream_t stream);
  void launch_send_recv(const CollectiveCall& call, cudaStream_t stream);

  int ranks_, place_;
  bool has_all_to_all_;
  Owned<ncclComm_t, ncclCommDestroy> handle_;
};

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
