#include "harness/backend/cuda/cuda_resources.hpp"

#include <fmt/format.h>
#include <cstring>

#include "harness/base/errors.hpp"

namespace overlap {

void fail_device(const std::string& message) {
  device_abandoned = true;
  throw RunError(message);
}

void check_status(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  const bool out_of_memory = status == cudaErrorMemoryAllocation;
  fail_device(fmt::format("{} failed: {} ({}){}", call, cudaGetErrorString(status),
                          cudaGetErrorName(status),
                          out_of_memory ? ". Free the GPU, or lower --total or the shape" : ""));
}

DeviceBuffer::DeviceBuffer(Bytes size, cudaStream_t stream) : DeviceMemory(size, stream) {
  if (size > 0) OVERLAP_CREATE(memory_, cudaMalloc, size);
}

void DeviceMemory::write(Bytes offset, std::span<const std::byte> bytes) {
  OVERLAP_CHECK(cudaMemcpyAsync, data() + offset, bytes.data(), bytes.size(),
                cudaMemcpyHostToDevice, stream_);
  OVERLAP_CHECK(cudaStreamSynchronize, stream_);
}

void DeviceMemory::read(Bytes offset, std::span<std::byte> bytes) const {
  OVERLAP_CHECK(cudaMemcpyAsync, bytes.data(), data() + offset, bytes.size(),
                cudaMemcpyDeviceToHost, stream_);
  OVERLAP_CHECK(cudaStreamSynchronize, stream_);
}

void DeviceMemory::poison() {
  OVERLAP_CHECK(cudaMemsetAsync, data(), 0xFF, size_, stream_);
  OVERLAP_CHECK(cudaStreamSynchronize, stream_);
}

PinnedMemory allocate_pinned(Bytes size) {
  PinnedMemory memory;
  OVERLAP_CREATE(memory, cudaHostAlloc, size, cudaHostAllocMapped);
  std::memset(memory.get(), 0, size);
  return memory;
}

}  // namespace overlap
