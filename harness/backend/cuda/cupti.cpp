#include "harness/backend/cuda/cupti.hpp"

#ifdef OVERLAP_CUPTI_LIBRARY

#include <cupti_activity.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace overlap {
namespace {

// The other kind of kernel record makes kernels run one at a time.
constexpr CUpti_ActivityKind kKind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
constexpr std::size_t kBufferBytes = 4 * kMiB;

std::mutex records_mutex;  // CUPTI hands buffers back on a thread of its own
std::vector<KernelRecord> records;

/// A process can have one CUPTI only, so a copy that is already loaded comes first.
void* find_symbol(const char* name) {
  if (void* const loaded = dlsym(RTLD_DEFAULT, name)) return loaded;
  static void* const kLibrary = [] {
    void* const found =
        dlopen(("libcupti.so." + std::to_string(CUDA_VERSION / 1000)).c_str(), RTLD_NOW);
    return found != nullptr ? found : dlopen(OVERLAP_CUPTI_LIBRARY, RTLD_NOW);
  }();
  return kLibrary == nullptr ? nullptr : dlsym(kLibrary, name);
}

template <typename Function, typename... Arguments>
bool call(const char* name, Arguments... arguments) {
  auto* const function = reinterpret_cast<Function*>(find_symbol(name));
  return function != nullptr && function(arguments...) == CUPTI_SUCCESS;
}

#define OVERLAP_CUPTI(function, ...) call<decltype(function)>(#function, __VA_ARGS__)

void lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(kBufferBytes));
  *size = *buffer == nullptr ? 0 : kBufferBytes;
  *most_records = 0;  // as many as fit
}

void read_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                 std::size_t /*size*/, std::size_t filled) {
  const std::scoped_lock lock(records_mutex);
  CUpti_Activity* record = nullptr;
  while (OVERLAP_CUPTI(cuptiActivityGetNextRecord, buffer, filled, &record)) {
    if (record->kind != kKind) continue;
    // CUDA 12's record. Later ones keep these fields where they are.
    const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    static const std::uint64_t kEpochNs = kernel.start;  // a double cannot hold the whole count
    const auto microseconds = [](std::uint64_t time_ns) {
      return static_cast<double>(static_cast<std::int64_t>(time_ns - kEpochNs)) / 1000;
    };
    records.push_back({kernel.name == nullptr ? "" : kernel.name, microseconds(kernel.start),
                       microseconds(kernel.end), kernel.gridX * kernel.gridY * kernel.gridZ,
                       kernel.launchType == CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_SINGLE_DEVICE});
  }
  std::free(buffer);
}

}  // namespace

void start_recording_kernels() {
  static const bool kRegistered =
      OVERLAP_CUPTI(cuptiActivityRegisterCallbacks, lend_buffer, read_buffer);
  if (kRegistered) OVERLAP_CUPTI(cuptiActivityEnable, kKind);
}

std::vector<KernelRecord> take_kernel_records() {
  OVERLAP_CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  const std::scoped_lock lock(records_mutex);
  std::ranges::sort(records, {}, &KernelRecord::begin_us);
  return std::exchange(records, {});
}

void stop_recording_kernels() { OVERLAP_CUPTI(cuptiActivityDisable, kKind); }

}  // namespace overlap

#else

namespace overlap {

void start_recording_kernels() {}
std::vector<KernelRecord> take_kernel_records() { return {}; }
void stop_recording_kernels() {}

}  // namespace overlap

#endif
