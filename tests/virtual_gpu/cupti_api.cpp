// Kernel records. The program looks for these before it loads the real library.

#include <cupti_activity.h>

#include <cstring>
#include <utility>

#include "tests/virtual_gpu/device.hpp"
#include "tests/virtual_gpu/scenario.hpp"

using namespace virtual_gpu;

namespace {

CUpti_BuffersCallbackRequestFunc request_buffer = nullptr;
CUpti_BuffersCallbackCompleteFunc complete_buffer = nullptr;
std::vector<CUpti_ActivityKernel9> records;

void record(const Operation& operation, double begin_us, double end_us) {
  CUpti_ActivityKernel9& kernel = records.emplace_back();
  kernel.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  kernel.name = operation.name;
  kernel.start = static_cast<std::uint64_t>(1000 * begin_us);
  kernel.end = static_cast<std::uint64_t>(1000 * end_us);
  kernel.gridX = operation.blocks;
  kernel.gridY = kernel.gridZ = 1;
  kernel.launchType = operation.kind == Operation::Kind::cooperative
                          ? CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_SINGLE_DEVICE
                          : CUPTI_ACTIVITY_LAUNCH_TYPE_REGULAR;
}

}  // namespace

VIRTUAL_GPU_API CUptiResult
cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                               CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
  if (should_fail(__func__)) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  request_buffer = funcBufferRequested;
  complete_buffer = funcBufferCompleted;
  return CUPTI_SUCCESS;
}

VIRTUAL_GPU_API CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
    broken("unmodelled", "a kind of record that makes kernels take turns");
  device().on_kernel_end = record;
  // Disabling the activity does not detach CUPTI from the driver's calls.
  device().launch_us = scenario().enqueue_us + scenario().cupti_us;
  return CUPTI_SUCCESS;
}

VIRTUAL_GPU_API CUptiResult cuptiActivityDisable(CUpti_ActivityKind /*kind*/) {
  device().on_kernel_end = nullptr;
  return CUPTI_SUCCESS;
}

VIRTUAL_GPU_API CUptiResult cuptiActivityFlushAll(uint32_t /*flag*/) {
  for (const CUpti_ActivityKernel9& kernel : std::exchange(records, {})) {
    std::uint8_t* buffer = nullptr;
    std::size_t size = 0;
    std::size_t most_records = 0;
    request_buffer(&buffer, &size, &most_records);
    std::memcpy(buffer, &kernel, sizeof kernel);
    complete_buffer(nullptr, 0, buffer, size, sizeof kernel);
  }
  return CUPTI_SUCCESS;
}

VIRTUAL_GPU_API CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t /*filled*/,
                                                       CUpti_Activity** record) {
  if (*record != nullptr) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(buffer);
  return CUPTI_SUCCESS;
}
