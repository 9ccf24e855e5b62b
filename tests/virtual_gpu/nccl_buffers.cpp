// NCCL's allocator, registered buffers and windows. Without nccl.h, whose older versions lack them.

#include "tests/virtual_gpu/nccl_buffers.hpp"

#include <algorithm>
#include <map>

#include "tests/virtual_gpu/device.hpp"
#include "tests/virtual_gpu/resources.hpp"
#include "tests/virtual_gpu/scenario.hpp"

namespace virtual_gpu {
namespace {

constexpr int kSuccess = 0;
constexpr int kUnhandledCudaError = 1;

struct Range {
  const void* communicator;
  const std::byte* begin;
  std::size_t size;
  Registration kind;
};

std::set<const void*> allocated;
std::map<const void*, Range> ranges;  // by handle

int add_range(const char* function, const Range& range, void** handle) {
  if (should_fail(function)) return kUnhandledCudaError;
  device().require_no_closed_gate("allocation-behind-gate", function);
  require_handle(range.communicator, "communicator");
  device_bytes(range.begin, range.size, function);
  if (!allocated.contains(range.begin))
    broken("registration", "only memory from ncclMemAlloc is sure to be registered");
  *handle = create_handle(range.kind == Registration::window ? "window" : "registration");
  ranges[*handle] = range;
  return kSuccess;
}

int remove_range(const void* communicator, const void* handle, const std::string& kind) {
  destroy_handle(handle, kind);
  if (ranges.at(handle).communicator != communicator)
    broken("registration", "a handle of another communicator");
  ranges.erase(handle);
  return kSuccess;
}

}  // namespace

Registration registration_of(const void* communicator, const void* address) {
  for (const auto& [handle, range] : ranges) {
    if (range.communicator == communicator && address >= range.begin &&
        address < range.begin + range.size)
      return range.kind;
  }
  return Registration::none;
}

void require_nothing_registered(const void* communicator) {
  if (std::ranges::any_of(
          ranges, [&](const auto& each) { return each.second.communicator == communicator; }))
    broken("registration", "a communicator is destroyed before its buffers are deregistered");
}

void require_version(std::string_view function, int since) {
  if (nccl_version() < since) broken("too-new", std::string(function) + " is not in this NCCL");
}

VIRTUAL_GPU_API int ncclMemAlloc(void** pointer, std::size_t size) {
  require_version(__func__, 21900);
  if (should_fail(__func__) || cudaMalloc(pointer, size) != cudaSuccess) return kUnhandledCudaError;
  allocated.insert(*pointer);
  return kSuccess;
}

VIRTUAL_GPU_API int ncclMemFree(void* pointer) {
  if (std::ranges::any_of(ranges, [&](const auto& each) { return each.second.begin == pointer; }))
    broken("registration", "memory is freed while it is registered");
  if (allocated.erase(pointer) == 0) broken("freed-memory", "this is not from ncclMemAlloc");
  return cudaFree(pointer);
}

VIRTUAL_GPU_API int ncclCommRegister(const void* communicator, const std::byte* buffer,
                                     std::size_t size, void** handle) {
  require_version(__func__, 21900);
  return add_range(__func__, {communicator, buffer, size, Registration::registered}, handle);
}

VIRTUAL_GPU_API int ncclCommWindowRegister(const void* communicator, const std::byte* buffer,
                                           std::size_t size, void** window, int flags) {
  require_version(__func__, 22700);
  if (flags != 1) broken("unmodelled", "a window that is not NCCL_WIN_COLL_SYMMETRIC");
  return add_range(__func__, {communicator, buffer, size, Registration::window}, window);
}

VIRTUAL_GPU_API int ncclCommDeregister(const void* communicator, const void* handle) {
  return remove_range(communicator, handle, "registration");
}

VIRTUAL_GPU_API int ncclCommWindowDeregister(const void* communicator, const void* window) {
  return remove_range(communicator, window, "window");
}

}  // namespace virtual_gpu
