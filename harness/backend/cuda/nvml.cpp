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

NvmlDevice::NvmlDevice(const std::string& bus_id) : library_(nvml()) {
  if (call(library_, "nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &device_) != kSuccess)
    library_ = nullptr;
}

DeviceState NvmlDevice::state() const {
  constexpr int kSmClock = 1;
  DeviceState state;
  unsigned value = 0;
  if (call(library_, "nvmlDeviceGetClockInfo", device_, kSmClock, &value) == kSuccess)
    state.clock_mhz = value;
  if (call(library_, "nvmlDeviceGetPowerUsage", device_, &value) == kSuccess)
    state.power_w = value / 1000.0;
  unsigned long long reasons = 0;
  if (call(library_, "nvmlDeviceGetCurrentClocksEventReasons", device_, &reasons) == kSuccess ||
      call(library_, "nvmlDeviceGetCurrentClocksThrottleReasons", device_, &reasons) == kSuccess) {
    state.throttle = static_cast<double>(reasons);
  }
  return state;
}

bool NvmlDevice::has_nvlink() const {
  constexpr unsigned kMostLinks = 18;
  for (unsigned link = 0; link < kMostLinks; ++link) {
    int active = 0;
    if (call(library_, "nvmlDeviceGetNvLinkState", device_, link, &active) == kSuccess &&
        active != 0)
      return true;
  }
  return false;
}

bool NvmlDevice::has_nvlink_to(const NvmlDevice& other) const {
  constexpr int kOverNvlink = 2;  // NVML_P2P_CAPS_INDEX_NVLINK
  constexpr int kPossible = 0;    // NVML_P2P_STATUS_OK
  int status = -1;
  return other.library_ != nullptr &&
         call(library_, "nvmlDeviceGetP2PStatus", device_, other.device_, kOverNvlink, &status) ==
             kSuccess &&
         status == kPossible;
}

int NvmlDevice::count_processes() const {
  // Asked with room for none, it answers with how many there are.
  unsigned count = 0;
  const int status = call(library_, "nvmlDeviceGetComputeRunningProcesses_v3", device_, &count,
                          static_cast<void*>(nullptr));
  return status == kSuccess || status == kInsufficientSize ? static_cast<int>(count) : -1;
}

int count_reachable_gpus() {
  unsigned count = 0;
  return call(nvml(), "nvmlDeviceGetCount_v2", &count) == kSuccess ? static_cast<int>(count) : -1;
}

std::string driver_release() {
  std::array<char, 80> text{};
  const auto room = static_cast<unsigned>(text.size());
  return call(nvml(), "nvmlSystemGetDriverVersion", text.data(), room) == kSuccess ? text.data()
                                                                                   : "";
}

}  // namespace overlap
