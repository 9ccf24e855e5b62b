#include "harness/backend/cuda/staged_path.hpp"

#include <climits>

namespace overlap {

void StagedPath::require_possible(const Case& item) {
  if (item.collective != CollectiveKind::all_reduce || item.dtype != DataType::fp32) {
    throw Unsupported("the staged path is an all-reduce of fp32, the only type that MPI sums");
  }
  if (item.total / sizeof(float) > INT_MAX)
    throw Unsupported("MPI counts elements in an int, and the total has more");
}

void StagedPath::prepare(const Case& item) {
  if (item.total <= staging_bytes_) return;
  staging_ = allocate_pinned(item.total);
  staging_bytes_ = item.total;
}

void StagedPath::launch(const CollectiveCall& call) {
  const Bytes bytes = call.count * sizeof(float);
  cudaStream_t stream = streams_.handle(Stream::comm);
  if (call.part == 0) {
    OVERLAP_CHECK(cudaMemcpyAsync, staging_.get(), call.send, bytes, cudaMemcpyDeviceToHost,
                  stream);
  } else if (call.part == 1) {
    // On a thread of ours: a CUDA-aware MPI calls CUDA, which a host function must not.
    streams_.call_host(Stream::comm, {.work = [this, count = call.count] {
                         reducer_.run([&] { sum_(static_cast<float*>(staging_.get()), count); });
                       }});
  } else {
    OVERLAP_CHECK(cudaMemcpyAsync, call.receive, staging_.get(), bytes, cudaMemcpyHostToDevice,
                  stream);
  }
}

}  // namespace overlap
