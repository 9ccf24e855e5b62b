#include "harness/backend/cuda/cuda_backend.hpp"

#include "harness/backend/cuda/device_query.hpp"
#include "harness/backend/nccl_log.hpp"

namespace overlap {

CudaBackend::CudaBackend(const Group& group, std::map<std::string, std::string> versions)
    : group_(group) {
  const int device = choose_device(group);
  properties_ = device_properties(device);
  info_.device = describe_device(device);
  // Also a meeting: no rank makes a context before all have counted their GPU's users.
  info_.cpu = bind_to_cores(group, info_.device.numa_node).cpu;
  info_.versions = std::move(versions);
  info_.versions.merge(cuda_versions());

  OVERLAP_CHECK(cudaSetDevice, device);
  // Before NCCL makes its own streams, so that each lane gets a hardware queue to itself.
  streams_ = std::make_unique<CudaStreams>(group.watchdog(), [this] {
    if (communicator_) communicator_->poll();
  });
}

BackendTraits CudaBackend::traits() const {
  std::size_t free_bytes = 0;
  std::size_t all_bytes = 0;
  OVERLAP_CHECK(cudaMemGetInfo, &free_bytes, &all_bytes);
  return {.stamps_cost_time = true,
          .least_compute_us = 2'000,
          .cache_bytes = static_cast<Bytes>(properties_.l2CacheSize),
          .memory_bytes = free_bytes};
}

RankInfo CudaBackend::describe() const {
  RankInfo info = info_;
  info.versions["nccl"] = NcclCommunicator::version();
  return info;
}

void CudaBackend::connect() {
  if (group_.size() > 1) communicator_ = std::make_unique<NcclCommunicator>(group_);
}

void CudaBackend::trace_transport(bool thorough) {
  if (!thorough && !environment_value("NCCL_DEBUG").empty()) return;
  // Or only the chosen algorithm would connect, and NVLS names no transport when it does.
  if (thorough) setenv("NCCL_RUNTIME_CONNECT", "0", 1);
  setenv("NCCL_DEBUG", "INFO", 1);
  setenv("NCCL_DEBUG_SUBSYS", "INIT", 1);  // which logs nothing once a size has been warmed up
  setenv("NCCL_DEBUG_FILE", nccl_log_.path().c_str(), 1);
}

std::vector<std::string> CudaBackend::transports() const {
  return transports_in_log(nccl_log_.text());
}

std::unique_ptr<Buffer> CudaBackend::allocate(Bytes bytes) {
  return std::make_unique<DeviceBuffer>(bytes, stream(Lane::compute));
}

void CudaBackend::launch_collective(const CollectiveCall& call) {
  communicator_->launch(call, stream(Lane::comm));
}

void CudaBackend::abandon() noexcept {
  device_abandoned = true;
  streams_->open_gate();
  if (communicator_) communicator_->abort();
}

}  // namespace overlap
