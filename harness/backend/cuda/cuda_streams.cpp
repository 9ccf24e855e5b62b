#include "harness/backend/cuda/cuda_streams.hpp"

#include <nvtx3/nvToolsExt.h>

#include <thread>

namespace overlap::inline backend {
namespace {

void serve_host_call(void* data) {
  HostCall& call = *static_cast<HostCall*>(data);
  // A sleep would end up to 50 us late.
  const auto end =
      std::chrono::steady_clock::now() + std::chrono::duration<double, std::micro>(call.pause_us);
  while (std::chrono::steady_clock::now() < end) std::this_thread::yield();
  try {
    if (call.work) call.work();
  } catch (...) {
    call.failure = std::current_exception();
  }
}

}  // namespace

CudaStreams::CudaStreams(Watchdog& watchdog, std::function<void()> poll_peers)
    : watchdog_(watchdog),
      poll_peers_(std::move(poll_peers)),
      flags_(allocate_pinned(sizeof(GateFlags))) {
  for (auto& stream : streams_) {
    OVERLAP_CREATE(stream, cudaStreamCreateWithFlags, cudaStreamNonBlocking);
  }
  // Loading a kernel can synchronise the device, so the gate's first launch finds it open.
  open_gate();
  launch_gate();
  hold_compute(0);
  OVERLAP_CHECK(cudaStreamSynchronize, lane(Lane::compute));
}

// A full launch queue would block the very thread that has to open the gate. Queues hold about a
// thousand entries, and one library call can take several.
std::size_t CudaStreams::gate_capacity() const { return 64; }

void CudaStreams::launch_gate() {
  constexpr std::uint64_t kLimitNs = 2'000'000'000;
  // Under unified addressing, mapped memory has the same address on the device.
  GateArguments arguments{flags(), kLimitNs};
  void* pointers[] = {&arguments};
  OVERLAP_CHECK(cudaLaunchKernel, gate_kernel(), dim3(1), dim3(1), pointers, 0,
                lane(Lane::compute));
}

void CudaStreams::hold_compute(double microseconds) {
  auto length_ns = static_cast<std::uint64_t>(1000 * microseconds);
  void* pointers[] = {&length_ns};
  OVERLAP_CHECK(cudaLaunchKernel, hold_kernel(), dim3(1), dim3(1), pointers, 0,
                lane(Lane::compute));
}

// A host function ends a few tenths of a millisecond late, which would swamp a short pause. A
// kernel ends on time, but on any other lane it could hold up a cooperative one.
void CudaStreams::pause(Lane lane, double microseconds) {
  constexpr double kShortUs = 1000;
  if (lane == Lane::compute && microseconds < kShortUs) return hold_compute(microseconds);
  call_host(lane, {.pause_us = microseconds});
}

void CudaStreams::raise(std::optional<Lane> lane) {
  if (lane && !high_priority_) {
    int lowest = 0;
    int highest = 0;
    OVERLAP_CHECK(cudaDeviceGetStreamPriorityRange, &lowest, &highest);
    OVERLAP_CREATE(high_priority_, cudaStreamCreateWithPriority, cudaStreamNonBlocking, highest);
  }
  raised_ = lane;
}

void CudaStreams::call_host(Lane lane, HostCall call) {
  OVERLAP_CHECK(cudaLaunchHostFunc, this->lane(lane), serve_host_call,
                &host_calls_.emplace_back(std::move(call)));
}

void CudaStreams::start_run(const std::string& label, std::size_t marks) {
  while (events_.size() < marks) {
    MarkEvents& events = events_.emplace_back();
    OVERLAP_CREATE(events.timed, cudaEventCreateWithFlags, cudaEventDefault);
    OVERLAP_CREATE(events.untimed, cudaEventCreateWithFlags, cudaEventDisableTiming);
  }
  stamped_.assign(marks, false);
  host_calls_.clear();
  nvtxRangePushA(label.c_str());
  flags()->timed_out = 0;
}

void CudaStreams::begin(const std::string& label, std::size_t marks, bool gated) {
  start_run(label, marks);
  if (gated) {
    flags()->open = 0;
    launch_gate();
  }
  stamp(Lane::compute, kOrigin);
}

void CudaStreams::record_graph(const std::string& label, std::size_t marks,
                               const std::function<void()>& enqueue) {
  constexpr std::array kOtherLanes = {Lane::comm, Lane::side, Lane::second_side};
  const Mark joined = marks;
  start_run(label, marks + 1);
  // Only this thread is bound by the capture's rules: NCCL's others go on calling CUDA.
  OVERLAP_CHECK(cudaStreamBeginCapture, lane(Lane::compute), cudaStreamCaptureModeThreadLocal);
  is_capturing_ = true;
  stamp(Lane::compute, kOrigin);
  for (const Lane other : kOtherLanes) wait(other, kOrigin);
  enqueue();
  for (const Lane other : kOtherLanes) {
    signal(other, joined);
    wait(Lane::compute, joined);
  }
  is_capturing_ = false;
  cudaGraph_t captured = nullptr;
  OVERLAP_CHECK(cudaStreamEndCapture, lane(Lane::compute), &captured);
  const Owned<cudaGraph_t, cudaGraphDestroy> graph(captured);
  OVERLAP_CREATE(graph_, cudaGraphInstantiateWithFlags, graph.get(),
                 cudaGraphInstantiateFlagUseNodePriority);
  // Or the launch would do it, while the other ranks' graphs already run.
  OVERLAP_CHECK(cudaGraphUpload, graph_.get(), lane(Lane::compute));
  OVERLAP_CHECK(cudaStreamSynchronize, lane(Lane::compute));
}

void CudaStreams::launch_graph() {
  OVERLAP_CHECK(cudaGraphLaunch, graph_.get(), lane(Lane::compute));
}

void CudaStreams::stamp(Lane lane, Mark mark) {
  stamped_[mark] = true;
  if (!is_capturing_)
    return OVERLAP_CHECK(cudaEventRecord, events_[mark].timed.get(), this->lane(lane));
  // In a graph, an event either notes the time or orders the lanes.
  OVERLAP_CHECK(cudaEventRecordWithFlags, events_[mark].timed.get(), this->lane(lane),
                cudaEventRecordExternal);
  signal(lane, mark);
}

void CudaStreams::signal(Lane lane, Mark mark) {
  OVERLAP_CHECK(cudaEventRecord, events_[mark].untimed.get(), this->lane(lane));
}

void CudaStreams::wait(Lane lane, Mark mark) {
  const Event& event =
      stamped_[mark] && !is_capturing_ ? events_[mark].timed : events_[mark].untimed;
  OVERLAP_CHECK(cudaStreamWaitEvent, this->lane(lane), event.get(), 0);
}

void CudaStreams::await(Lane lane) {
  watchdog_.waiting_for(lane == Lane::comm
                            ? "a collective to finish (a peer may never have joined it)"
                            : "the GPU's kernels to finish");
  while (true) {
    const cudaError_t status = cudaStreamQuery(this->lane(lane));
    if (status != cudaErrorNotReady) {
      check_status(status, "cudaStreamQuery");
      break;
    }
    poll_peers_();
    std::this_thread::yield();
  }
  watchdog_.waiting_for("");
}

std::optional<std::vector<double>> CudaStreams::finish() {
  // The comm lane first: a stuck collective also holds up kernels, and is the better thing to name.
  for (const Lane lane : {Lane::comm, Lane::compute, Lane::side, Lane::second_side}) await(lane);
  poll_peers_();
  graph_.reset();  // NCCL keeps buffers registered, and its communicator alive, for a graph
  nvtxRangePop();
  for (const HostCall& call : host_calls_) {
    if (call.failure) std::rethrow_exception(call.failure);
  }
  if (flags()->timed_out != 0) {
    ++gate_timeouts_;
    return std::nullopt;
  }
  std::vector<double> times(stamped_.size(), kNone);
  for (Mark mark = 0; mark < times.size(); ++mark) {
    if (!stamped_[mark]) continue;
    float milliseconds = 0;
    OVERLAP_CHECK(cudaEventElapsedTime, &milliseconds, events_[kOrigin].timed.get(),
                  events_[mark].timed.get());
    times[mark] = 1000.0 * milliseconds;
  }
  return times;
}

}  // namespace overlap::inline backend
