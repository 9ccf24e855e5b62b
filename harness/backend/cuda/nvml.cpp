#include "harness/backend/cuda/nvml.hpp"

#include <dlfcn.h>

#include <array>

namespace overlap {
namespace {

// From nvml.h, which not every toolkit has.
constexpr int kSuccess = 0;
constexpr int kInsufficientSize = 7;
constexpr int kFunctionNotFound = 13;

template <typename... Arguments>
int call(void* library, const char* name, Arguments... arguments) {
  void* const symbol = library == nullptr ? nullptr : dlsym(library, name);
  if (symbol == nullptr) return kFunctionNotFound;
  return reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...);
}

/// Stays loaded, as NCCL shares it.
void* nvml() {
  static void* const kLibrary = [] {
    void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    return call(library, "nvmlInit_v2") == kSuccess ? library : nullptr;
  }();
  return kLibrary;
}

}  // namespace

int count_gpu_processes(const std::string& bus_id) {
  void* device = nullptr;
  if (call(nvml(), "nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &device) != kSuccess) {
    return -1;
  }
  // Asked with room for none, it answers with how many there are.
  unsigned count = 0;
  const int status = call(nvml(), "nvmlDeviceGetComputeRunningProcesses_v3", device, &count,
                          static_cast<void*>(nullptr));
  return status == kSuccess || status == kInsufficientSize ? static_cast<int>(count) : -1;
}

std::string driver_release() {
  std::array<char, 80> text{};
  const auto room = static_cast<unsigned>(text.size());
  return call(nvml(), "nvmlSystemGetDriverVersion", text.data(), room) == kSuccess ? text.data()
                                                                                   : "";
}

}  // namespace overlap
