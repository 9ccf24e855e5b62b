// The CUDA Runtime's devices, memory, streams and events.

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "harness/backend/cuda/host_call.hpp"
#include "tests/virtual_gpu/device.hpp"
#include "tests/virtual_gpu/resources.hpp"
#include "tests/virtual_gpu/scenario.hpp"

using namespace virtual_gpu;

namespace {

struct Event {
  bool timed = true;
  Occurrence last_record;
  cudaStream_t stream = nullptr;  // of that record
  bool only_orders = false;       // that record was a capture's edge, and no node of its graph
};

std::map<cudaEvent_t, Event> events;
std::optional<int> chosen_device;

Event& event_of(cudaEvent_t event) {
  require_handle(event, "event");
  return events.at(event);
}

Occurrence record_of(cudaEvent_t event, const std::string& call) {
  const Occurrence& record = event_of(event).last_record;
  if (!record) broken("unrecorded-event", call + " on an event that was never recorded");
  return record;
}

bool sees_all() { return scenario().visible == "all"; }
int visible_gpus() { return sees_all() ? static_cast<int>(scenario().gpus) : 1; }
int bus_of(int ordinal) {
  return scenario().duplicate != 0 ? 1 : (sees_all() ? ordinal : own_rank()) + 1;
}
bool exists(int ordinal) { return ordinal >= 0 && ordinal < visible_gpus(); }

std::size_t free_bytes() {
  const auto limit = static_cast<std::size_t>(scenario().memory_mib) * overlap::kMiB;
  return limit == 0 ? 80 * overlap::kGiB : limit - allocated_bytes();
}

void before_allocation(const std::string& call) {
  current_bus();
  device().require_no_closed_gate("allocation-behind-gate", call);
  device().require_no_capture(call);
}

cudaError_t record(cudaEvent_t event, cudaStream_t stream, bool is_external) {
  Event& state = event_of(event);
  const std::optional<Graph>& capture = device().capture;
  const bool is_captured = capture && capture->streams.contains(stream);
  if (is_external && !is_captured) return cudaErrorIllegalState;
  state.only_orders = is_captured && !is_external;
  state.stream = stream;
  state.last_record = std::make_shared<std::optional<double>>();
  device().enqueue(stream,
                   {.work_us = state.timed ? scenario().stamp_us : 0,
                    .on_end = [record = state.last_record](double /*begin_us*/, double end_us) {
                      *record = end_us;
                    }});
  return cudaSuccess;
}

/// A stream joins a capture by waiting for one of its events.
void join_capture(Graph& graph, cudaStream_t stream, const Event& event) {
  if (event.only_orders)
    graph.streams.insert(stream);
  else if (graph.streams.contains(stream))
    broken("capture", "a wait for an event that is no edge of the graph");
  if (stream == graph.origin) graph.unjoined.erase(event.stream);
}

}  // namespace

bool virtual_gpu::has_chosen_device() { return chosen_device.has_value(); }

int virtual_gpu::current_bus() {
  if (!chosen_device)
    broken("no-device", "cudaSetDevice was not called, so every rank would use GPU 0");
  return bus_of(*chosen_device);
}

VIRTUAL_GPU_API cudaError_t cudaGetDeviceCount(int* count) {
  if (should_fail(__func__)) return cudaErrorUnknown;
  if (scenario().driver < CUDART_VERSION) return cudaErrorInsufficientDriver;
  *count = visible_gpus();
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaDriverGetVersion(int* driverVersion) {
  if (should_fail(__func__)) return cudaErrorUnknown;
  *driverVersion = static_cast<int>(scenario().driver);
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaSetDevice(int device) {
  if (should_fail(__func__) || !exists(device)) return cudaErrorInvalidDevice;
  chosen_device = device;
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  if (should_fail("cudaGetDeviceProperties") || !exists(device)) return cudaErrorInvalidDevice;
  *prop = {};
  std::snprintf(prop->name, sizeof prop->name, "Virtual GPU");
  prop->major = static_cast<int>(scenario().capability);
  prop->multiProcessorCount = kSms;
  prop->l2CacheSize = 1 * overlap::kMiB;
  prop->sharedMemPerBlockOptin = 227 * overlap::kKiB;
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaDeviceGetPCIBusId(char* pciBusId, int len, int device) {
  if (should_fail(__func__) || !exists(device)) return cudaErrorInvalidDevice;
  std::snprintf(pciBusId, static_cast<std::size_t>(len), "FFFF:%02X:00.0", bus_of(device));
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaDeviceCanAccessPeer(int* canAccessPeer, int device,
                                                    int peerDevice) {
  if (should_fail(__func__) || !exists(device) || !exists(peerDevice))
    return cudaErrorInvalidDevice;
  *canAccessPeer = device == peerDevice || scenario().peer_access == "0" ? 0 : 1;
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  if (should_fail(__func__)) return cudaErrorUnknown;
  *free = free_bytes();
  *total = *free + allocated_bytes();
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaMalloc(void** devPtr, size_t size) {
  if (should_fail(__func__) || size > free_bytes()) return cudaErrorMemoryAllocation;
  before_allocation(__func__);
  *devPtr = allocate_device(size);
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaFree(void* devPtr) {
  before_allocation(__func__);
  free_device(devPtr);
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaHostAlloc(void** pHost, size_t size, unsigned /*flags*/) {
  if (should_fail(__func__)) return cudaErrorMemoryAllocation;
  before_allocation(__func__);
  *pHost = allocate_pinned(size);
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaFreeHost(void* ptr) {
  before_allocation(__func__);
  if (!device().is_idle()) broken("freed-memory", "pinned memory is freed while work is queued");
  free_pinned(ptr);
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count,
                                            cudaMemcpyKind kind, cudaStream_t stream) {
  if (should_fail(__func__)) return cudaErrorUnknown;
  const bool to_device = kind == cudaMemcpyHostToDevice;
  const bool pinned = is_pinned(to_device ? src : dst, count);
  const auto copy = [=](double /*begin_us*/, double /*end_us*/) {
    std::byte* const bytes = device_bytes(to_device ? dst : src, count, "a copy").data();
    if (scenario().data == 0 && (to_device || pinned)) return;
    std::memcpy(to_device ? bytes : dst, to_device ? src : bytes, count);
  };
  constexpr double kBytesPerUs = 25'000;
  device().enqueue(stream, {.kind = Operation::Kind::copy,
                            .work_us = static_cast<double>(count) / kBytesPerUs,
                            .on_end = copy});
  if (!pinned) device().synchronize(stream);  // a copy with pageable memory may be synchronous
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count,
                                            cudaStream_t stream) {
  if (should_fail(__func__)) return cudaErrorUnknown;
  device().enqueue(stream, {.on_end = [=](double /*begin_us*/, double /*end_us*/) {
                     std::byte* const bytes = device_bytes(devPtr, count, "a memset").data();
                     if (scenario().data != 0) std::memset(bytes, value, count);
                   }});
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaDeviceGetStreamPriorityRange(int* leastPriority,
                                                             int* greatestPriority) {
  *leastPriority = 0;
  *greatestPriority = -5;
  return should_fail(__func__) ? cudaErrorUnknown : cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaStreamCreateWithPriority(cudaStream_t* pStream, unsigned flags,
                                                         int priority) {
  const cudaError_t status =
      should_fail(__func__) ? cudaErrorUnknown : cudaStreamCreateWithFlags(pStream, flags);
  if (status == cudaSuccess) device().add_stream(*pStream, priority);
  return status;
}

/// Work on the host takes as long as a collective's latency.
VIRTUAL_GPU_API cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn,
                                               void* userData) {
  if (should_fail(__func__)) return cudaErrorUnknown;
  const auto& call = *static_cast<const overlap::HostCall*>(userData);
  device().note_launch("host function");
  device().enqueue(stream,
                   {.work_us = call.work ? scenario().latency_us : call.pause_us,
                    .on_end = [=](double /*begin_us*/, double /*end_us*/) { fn(userData); }});
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned flags) {
  if (should_fail(__func__)) return cudaErrorUnknown;
  before_allocation(__func__);
  if (flags != cudaStreamNonBlocking)
    broken("blocking-stream", "it would wait for the null stream");
  *pStream = static_cast<cudaStream_t>(create_handle("stream"));
  device().add_stream(*pStream, 0);
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  destroy_handle(stream, "stream");
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaStreamQuery(cudaStream_t stream) {
  if (should_fail(__func__)) return cudaErrorIllegalAddress;
  return device().query(stream) ? cudaSuccess : cudaErrorNotReady;
}

VIRTUAL_GPU_API cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (should_fail(__func__)) return cudaErrorIllegalAddress;
  device().synchronize(stream);
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event,
                                                unsigned /*flags*/) {
  if (should_fail(__func__)) return cudaErrorUnknown;
  if (std::optional<Graph>& capture = device().capture)
    join_capture(*capture, stream, event_of(event));
  device().enqueue(
      stream, {.awaited = record_of(event, __func__),
               .signal_us = event_of(event).stream == stream ? 0 : scenario().cross_stream_us});
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  if (should_fail(__func__)) return cudaErrorUnknown;
  before_allocation(__func__);
  *event = static_cast<cudaEvent_t>(create_handle("event"));
  events[*event].timed = (flags & cudaEventDisableTiming) == 0;
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaEventDestroy(cudaEvent_t event) {
  destroy_handle(event, "event");
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (should_fail(__func__)) return cudaErrorUnknown;
  return record(event, stream, false);
}

VIRTUAL_GPU_API cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream,
                                                     unsigned flags) {
  return should_fail(__func__) ? cudaErrorUnknown
                               : record(event, stream, flags == cudaEventRecordExternal);
}

/// Unlike asking a stream, this lets no time pass.
VIRTUAL_GPU_API cudaError_t cudaEventQuery(cudaEvent_t event) {
  if (should_fail(__func__)) return cudaErrorUnknown;
  return record_of(event, __func__)->has_value() ? cudaSuccess : cudaErrorNotReady;
}

VIRTUAL_GPU_API cudaError_t cudaDeviceSynchronize() {
  if (should_fail(__func__)) return cudaErrorIllegalAddress;
  device().synchronize_all();
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  if (should_fail("cudaEventElapsedTime")) return cudaErrorUnknown;
  const std::optional<double> start_us = *record_of(start, "cudaEventElapsedTime");
  const std::optional<double> end_us = *record_of(end, "cudaEventElapsedTime");
  if (!event_of(start).timed || !event_of(end).timed)
    broken("untimed-event", "the time of an event without timing");
  if (event_of(start).only_orders || event_of(end).only_orders)
    broken("capture", "the time of an event that was captured without cudaEventRecordExternal");
  if (!start_us || !end_us)
    broken("unfinished-event", "the time of an event that is not known to be complete");
  *ms = static_cast<float>((*end_us - *start_us) / 1000);
  return cudaSuccess;
}
