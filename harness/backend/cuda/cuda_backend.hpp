#pragma once

#include "harness/backend/cuda/cuda_streams.hpp"
#include "harness/backend/cuda/device_query.hpp"
#include "harness/backend/cuda/nccl_communicator.hpp"
#include "harness/backend/cuda/nccl_listener.hpp"
#include "harness/backend/cuda/staged_path.hpp"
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
  void expect_graphs() override;
  void trace_transport(bool thorough) override;
  std::vector<std::string> transports() const override;
  int channels() const override;
  void observe_algorithm(const Case& item, const std::function<void()>& launch,
                         Observed& observed) override;
  double collective_cpu_us() override;
  DeviceState device_state() const override { return nvml_.state(); }
  void record_kernels(bool on) override;
  std::vector<KernelRecord> take_kernel_records() override;
  Streams& streams() override { return *streams_; }
  std::unique_ptr<Buffer> allocate(Bytes bytes) override;
  std::vector<std::string> prepare_collective(const Case& item,
                                              const std::set<Peers>& groupings) override;
  std::unique_ptr<Buffer> allocate_for_collective(const Case& item, Bytes bytes) override;
  void launch_collective(const CollectiveCall& call) override;
  void free_spent_graphs() override;
  void abandon() noexcept override;

  cudaStream_t stream(Stream stream) const { return streams_->handle(stream); }
  const cudaDeviceProp& properties() const { return properties_; }
  int ordinal() const { return ordinal_; }
  bool has_tf32() const;
  void hold_compute(double microseconds) { streams_->hold_compute(microseconds); }

 private:
  CudaBackend(const Group& group, int device);
  void require_room_for_communicators(Bytes count);

  const Group& group_;
  int ordinal_;
  RankInfo info_;
  cudaDeviceProp properties_;
  NvmlDevice nvml_;
  bool all_on_nvlink_;
  std::vector<int> spare_cpus_;
  std::shared_ptr<NcclListener> nccl_log_ = std::make_shared<NcclListener>();  // with the watchdog
  bool used_nvls_ = false;
  std::unique_ptr<CudaStreams> streams_;
  std::map<CommunicatorOptions, NcclCommunicator> communicators_;
  std::optional<Bytes> shm_free_;  // when the last communicators were asked for
  Bytes last_asked_for_ = 1;       // how many those were
  Bytes shm_of_communicator_ = 0;  // the most that one has taken
  std::map<CommunicatorOptions, CollectiveCall> captured_;  // the first in a spent graph
  std::unique_ptr<Buffer> scratch_;
  std::unique_ptr<StagedPath> staged_;
};

}  // namespace overlap
