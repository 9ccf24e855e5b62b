// The yardstick for the harness's solo times: a plain Google Benchmark loop of library calls
// between two events, with no gate, schedule or executor.
//
//   overlap-bench-bare-cuda SPEC CALLS [--benchmark_...]

#include <benchmark/benchmark.h>

#include <cstdlib>

#include "harness/core/plan.hpp"
#include "harness/report/console.hpp"
#include "kernels/cuda/cuda_kernels.hpp"

namespace overlap {
namespace {

void time_calls(benchmark::State& state, Workload& workload, cudaStream_t stream,
                std::int64_t calls) {
  Owned<cudaEvent_t, cudaEventDestroy> start;
  Owned<cudaEvent_t, cudaEventDestroy> stop;
  OVERLAP_CREATE(start, cudaEventCreateWithFlags, cudaEventDefault);
  OVERLAP_CREATE(stop, cudaEventCreateWithFlags, cudaEventDefault);
  while (state.KeepRunning()) {
    workload.launch();  // keeps the GPU busy while the first timed call is enqueued
    OVERLAP_CHECK(cudaEventRecord, start.get(), stream);
    for (std::int64_t call = 0; call < calls; ++call) workload.launch();
    OVERLAP_CHECK(cudaEventRecord, stop.get(), stream);
    OVERLAP_CHECK(cudaStreamSynchronize, stream);
    float milliseconds = 0;
    OVERLAP_CHECK(cudaEventElapsedTime, &milliseconds, start.get(), stop.get());
    state.SetIterationTime(milliseconds / 1000.0);
  }
}

void run(const std::string& spec_text, std::int64_t calls) {
  const ComputeSpec spec = parse_compute(spec_text);
  if (std::holds_alternative<NoCompute>(spec)) throw InputError("name a kernel");
  Watchdog watchdog(Settings{}.timeout_s, [](const std::string& what) {
    print_notice(what);
    std::_Exit(kExitRunFailed);
  });
  const Group group(watchdog);
  CudaBackend backend(group, {});
  const Kernels kernels = cuda_kernels(backend);
  const auto workload = kernels.make_workload(spec);
  benchmark::RegisterBenchmark(format_compute(spec).c_str(),
                               [&](benchmark::State& state) {
                                 time_calls(state, *workload, backend.stream(Lane::compute), calls);
                               })
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond)
      ->Iterations(1);
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace overlap

int main(int argc, char** argv) {
  using namespace overlap;
  benchmark::Initialize(&argc, argv);
  try {
    if (argc != 3) throw InputError("usage: overlap-bench-bare-cuda SPEC CALLS [--benchmark_...]");
    run(argv[1], parse_integer(argv[2], 1, kMostCalls));
    return kExitDone;
  } catch (const InputError& error) {
    print_notice(error.what());
    return kExitBadInput;
  } catch (const std::exception& error) {
    print_notice(error.what());
    std::_Exit(kExitRunFailed);  // exit handlers could wait for the failed device
  }
}
