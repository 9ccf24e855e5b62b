#pragma once

#include <nccl.h>

#include "harness/backend/backend.hpp"
#include "harness/backend/cuda/cuda_check.hpp"
#include "harness/ranks/group.hpp"

namespace overlap::inline backend {

/// A blocking communicator: on a non-blocking one, an event recorded after a collective can come
/// before its kernel.
class NcclCommunicator {
 public:
  /// All ranks call this together. `max_ctas` 0 leaves the choice to NCCL.
  explicit NcclCommunicator(const Group& group, int max_ctas = 0);

  void launch(const CollectiveCall& call, cudaStream_t stream);
  /// Throws if NCCL has met an error in the background.
  void poll() const;
  void abort() noexcept;

  static std::string version();

 private:
  void launch_all_to_all(const CollectiveCall& call, cudaStream_t stream);
  void launch_send_recv(const CollectiveCall& call, cudaStream_t stream);

  int ranks_, next_, previous_;
  Owned<ncclComm_t, ncclCommDestroy> handle_;
};

}  // namespace overlap::inline backend
