#pragma once

#include "harness/backend/backend.hpp"
#include "harness/backend/cuda/nccl_library.hpp"
#include "harness/ranks/group.hpp"

namespace overlap {

/// A blocking communicator: on a non-blocking one, an event recorded after a collective can come
/// before its kernel.
class NcclCommunicator {
 public:
  /// All ranks call this together.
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

  int ranks_, next_, previous_;
  bool has_all_to_all_;
  Owned<ncclComm_t, ncclCommDestroy> handle_;
};

}  // namespace overlap
