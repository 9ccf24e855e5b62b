#include "kernels/cuda.hpp"
#include "bench/accuracy/bare_loops.hpp"

namespace overlap {
namespace {

/// `first` keeps the GPU busy while the first timed launch is enqueued.
double time_between_events(cudaStream_t stream, const std::function<void()>& first,
                           const std::function<void()>& loop) {
  Owned<cudaEvent_t, cudaEventDestroy> start;
  Owned<cudaEvent_t, cudaEventDestroy> stop;
  OVERLAP_CREATE(start, cudaEventCreateWithFlags, cudaEventDefault);
  OVERLAP_CREATE(stop, cudaEventCreateWithFlags, cudaEventDefault);
  first();
  OVERLAP_CHECK(cudaEventRecord, start.get(), stream);
  loop();
  OVERLAP_CHECK(cudaEventRecord, stop.get(), stream);
  OVERLAP_CHECK(cudaStreamSynchronize, stream);
  float milliseconds = 0;
  OVERLAP_CHECK(cudaEventElapsedTime, &milliseconds, start.get(), stop.get());
  return 1000.0 * milliseconds;
}

BareProgram make_program(const Group& group) {
  auto owner = std::make_unique<CudaBackend>(group, cuda_kernel_versions());
  CudaBackend& backend = *owner;
  const auto calls_us = [&backend](Workload& workload, int calls) {
    return time_between_events(
        backend.stream(Stream::compute), [&] { workload.launch(); },
        [&] {
          for (int call = 0; call < calls; ++call) workload.launch();
        });
  };
  const auto collectives_us = [&backend](const std::vector<CollectiveCall>& calls) {
    return time_between_events(
        backend.stream(Stream::comm), [&] { backend.launch_collective(calls.back()); },
        [&] {
          for (const CollectiveCall& call : calls) backend.launch_collective(call);
        });
  };
  return {{std::move(owner), cuda_kernels(backend)}, {calls_us, collectives_us}};
}

}  // namespace
}  // namespace overlap

int main(int argc, char** argv) { return overlap::bare_main(argc, argv, overlap::make_program); }
