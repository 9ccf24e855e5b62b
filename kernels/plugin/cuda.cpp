#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <functional>

#include "harness/backend/cuda/cuda_backend.hpp"
#include "harness/base/clocks.hpp"
#include "kernels/common/cuda/on_cuda.hpp"
#include "kernels/plugin/reference.hpp"

namespace overlap {
namespace {

struct StreamUse {
  std::string fault;  // why events on the compute stream would not time the call
  std::string doubt;  // what could not be seen
};

struct HeldCall {
  bool waited = false;                     // until the hold had ended
  double work_us = 0;                      // that it added to the stream
  std::vector<KernelRecord> kernels = {};  // with the holds before and after it
};

HeldCall launch_while_held(CudaBackend& backend, const std::function<void()>& launch,
                           double hold_us) {
  std::array<Owned<cudaEvent_t, cudaEventDestroy>, 3> events;
  for (auto& event : events) OVERLAP_CREATE(event, cudaEventCreateWithFlags, cudaEventDefault);
  const auto stamp = [&](std::size_t i) {
    OVERLAP_CHECK(cudaEventRecord, events[i].get(), backend.stream(Stream::compute));
  };
  const auto us_until = [&](std::size_t i) {
    float milliseconds = 0;
    OVERLAP_CHECK(cudaEventElapsedTime, &milliseconds, events[i - 1].get(), events[i].get());
    return 1000.0 * milliseconds;
  };

  backend.take_kernel_records();
  backend.hold_compute(hold_us);
  stamp(0);
  stamp(1);  // for what a stamp alone takes
  launch();
  const cudaError_t hold = cudaEventQuery(events[0].get());
  if (hold != cudaErrorNotReady) overlap::check_status(hold, "cudaEventQuery");
  stamp(2);
  backend.hold_compute(0);
  OVERLAP_CHECK(cudaDeviceSynchronize);
  return {hold == cudaSuccess, us_until(2) - us_until(1), backend.take_kernel_records()};
}

StreamUse judge(HeldCall call) {
  constexpr double kLeastWorkUs = 1;  // events resolve half of this, and a launch takes twice it
  // So many can fill the launch queue, which blocks like a wait.
  constexpr std::size_t kManyKernels = 500;
  if (call.waited && call.kernels.size() < kManyKernels) {
    return {
        "it waits for the GPU, as cudaDeviceSynchronize(), torch.cuda.synchronize(), .item() "
        "and .cpu() do, or it fills the launch queue. A call must only enqueue its work"};
  }
  const auto holds = std::ranges::partition(call.kernels, [](const KernelRecord& each) {
    return each.name.find("hold_stream") == std::string::npos;
  });
  std::ranges::sort(holds, {}, &KernelRecord::begin_us);
  const bool is_recorded = holds.size() == 2;
  const std::span own(call.kernels.begin(), holds.begin());
  const auto strays = std::ranges::count_if(own, [&](const KernelRecord& each) {
    return is_recorded && (each.begin_us < holds[0].end_us - kLeastWorkUs ||
                           each.end_us > holds[1].begin_us + kLeastWorkUs);
  });
  if (strays > 0) {
    return {fmt::format(
        "{} of its {} ran outside the stream that it was given. Launch there (in "
        "PyTorch, the current stream), or make any other stream wait for it, and it for them",
        strays, counted(own.size(), "kernel"))};
  }
  if (own.empty() && call.work_us < kLeastWorkUs) {
    return {
        "it puts no work on the stream that it was given. Are its tensors on the GPU? Work of "
        "the CPU needs --backend host"};
  }
  if (call.waited)
    return {.doubt = "this call has too many kernels to tell whether it waits for the GPU"};
  if (is_recorded) return {};
  return {.doubt =
              "without CUPTI, any work of this kernel on other streams goes unseen and untimed"};
}

/// Launches a call, which has run before, while the compute stream is held. One that keeps to the
/// stream returns at once, and none of its kernels runs before the hold ends or after the stream
/// does.
StreamUse probe_stream_use(CudaBackend& backend, const std::function<void()>& launch) {
  constexpr double kLeastHoldUs = 50'000;
  constexpr int kAttempts = 3;
  backend.record_kernels(true);
  const Stopwatch once;
  launch();  // the profiler allocates at its first launch
  OVERLAP_CHECK(cudaDeviceSynchronize);
  double hold_us = kLeastHoldUs + 2 * once.us();
  HeldCall call = launch_while_held(backend, launch, hold_us);
  // A host that stalls for a moment looks the same, but not at every length.
  for (int attempt = 1; call.waited && attempt < kAttempts; ++attempt)
    call = launch_while_held(backend, launch, hold_us *= 3);
  backend.record_kernels(false);
  return judge(std::move(call));
}

/// Tearing down can wait for the device, like releasing any handle.
void tear_down(Plugin* plugin) { delete plugin; }

class CudaPlugin final : public Workload {
 public:
  template <typename Spec>
  CudaPlugin(OnCuda& on, const Spec& spec)
      : plugin_(new Plugin(FoundPlugin(on.code, spec),
                           {.rank = on.code.rank,
                            .ranks = on.code.ranks,
                            .device = on.backend.ordinal(),
                            .threads = 1,
                            .stream = on.backend.stream(Stream::compute)},
                           fail_device)) {
    OVERLAP_CHECK(cudaDeviceSynchronize);  // it may have filled its tensors on any stream
    run_once();
    // Before capturing, since a graph would leave out whatever went to another stream.
    const StreamUse use = probe_stream_use(on.backend, [this] { launch(); });
    if (!use.fault.empty()) fail_device(plugin_->text() + " cannot be timed: " + use.fault);
    if (!use.doubt.empty()) plugin_->add_note(use.doubt);
    plugin_->capture();
    run_once();
    plugin_->find_error();  // for its note
  }

  void launch() final { plugin_->launch(); }
  void poison_outputs() override {}
  std::string find_error() const override { return plugin_->find_error(); }
  std::vector<std::string> notes() const override { return plugin_->notes(); }

 private:
  void run_once() {
    launch();
    OVERLAP_CHECK(cudaDeviceSynchronize);
  }

  Owned<Plugin*, tear_down> plugin_;
};

const CudaMaker kCudaPlugin(maker<OnCuda, PluginSpec, CudaPlugin>());
const CudaMaker kCudaPython(maker<OnCuda, PythonSpec, CudaPlugin>());

}  // namespace

}  // namespace overlap
