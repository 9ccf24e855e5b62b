#pragma once

#include "harness/backend/cuda/cuda_streams.hpp"
#include "harness/backend/cuda/nccl_communicator.hpp"
#include "harness/core/files.hpp"
#include "harness/ranks/binding.hpp"

namespace overlap {

/// One GPU a rank, and NCCL for collectives. Used from the thread that made it.
class CudaBackend final : public Backend {
 public:
  /// `versions` names the kernels' libraries, which the back end does not know.
  CudaBackend(const Group& group, std::map<std::string, std::string> versions);

  BackendTraits traits() const override;
  RankInfo describe() const override;
  void connect() override;
  void trace_transport(bool thorough) override;
  std::vector<std::string> transports() const override;
  Streams& streams() override { return *streams_; }
  std::unique_ptr<Buffer> allocate(Bytes bytes) override;
  void require_collective(const Case& /*item*/) const override {}
  void launch_collective(const CollectiveCall& call) override;
  void abandon() noexcept override;

  cudaStream_t stream(Lane lane) const { return streams_->lane(lane); }
  const cudaDeviceProp& properties() const { return properties_; }

 private:
  const Group& group_;
  RankInfo info_;
  cudaDeviceProp properties_{};
  MemoryFile nccl_log_;
  std::unique_ptr<CudaStreams> streams_;
  std::unique_ptr<NcclCommunicator> communicator_;
};

}  // namespace overlap
