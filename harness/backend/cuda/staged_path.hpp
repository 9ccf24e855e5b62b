#pragma once

#include "harness/backend/cuda/cuda_streams.hpp"
#include "harness/backend/host/host_streams.hpp"
#include "harness/ranks/host_sum.hpp"

namespace overlap {

/// All-reduce without NCCL: a copy to pinned memory, MPI's sum there, and a copy back, in order on
/// the comm stream.
class StagedPath {
 public:
  /// All ranks call this together.
  explicit StagedPath(CudaStreams& streams) : streams_(streams) {}

  /// Throws Unsupported.
  static void require_possible(const Case& item);
  /// Between runs.
  void prepare(const Case& item);
  void launch(const CollectiveCall& call);

 private:
  CudaStreams& streams_;
  HostSum sum_;
  HostStream reducer_;
  PinnedMemory staging_;
  Bytes staging_bytes_ = 0;
};

}  // namespace overlap
