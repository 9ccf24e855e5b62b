#include "harness/backend/cuda/cuda_memory.hpp"

#include <cstring>

namespace overlap {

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
