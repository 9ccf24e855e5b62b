// The library's soname is NVML's, so the program's dlopen finds these, and never a real GPU's.

#include <cstdio>
#include <set>

#include "tests/virtual_gpu/device.hpp"
#include "tests/virtual_gpu/scenario.hpp"

using namespace virtual_gpu;

VIRTUAL_GPU_API int nvmlInit_v2() { return should_fail(__func__) ? 9 : 0; }  // 9: driver not loaded

VIRTUAL_GPU_API int nvmlSystemGetDriverVersion(char* version, unsigned length) {
  std::snprintf(version, length, "virtual");
  return 0;
}

VIRTUAL_GPU_API int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = scenario().visible == "isolated" ? 1 : static_cast<unsigned>(scenario().gpus);
  return 0;
}

VIRTUAL_GPU_API int nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, const int** device) {
  static std::set<int> places;  // on the host, from 0
  const int place = std::stoi(std::string(bus_id).substr(sizeof "FFFF"), nullptr, 16) - 1;
  if (scenario().visible == "isolated" && place != own_rank()) return 6;  // 6: not found
  *device = &*places.insert(place).first;
  return 0;
}

VIRTUAL_GPU_API int nvmlDeviceGetClockInfo(void* /*device*/, int /*clock*/, unsigned* megahertz) {
  *megahertz = static_cast<unsigned>(1980 * virtual_gpu::device().clock());
  return 0;
}

VIRTUAL_GPU_API int nvmlDeviceGetPowerUsage(void* /*device*/, unsigned* milliwatts) {
  *milliwatts = 300'000;
  return 0;
}

// As an older driver, it lacks this function's newer name.
VIRTUAL_GPU_API int nvmlDeviceGetCurrentClocksThrottleReasons(void* /*device*/,
                                                              unsigned long long* reasons) {
  constexpr unsigned kIdle = 0x1;  // which is no throttling
  constexpr unsigned kPowerCap = 0x4;
  *reasons = virtual_gpu::device().clock() < 0.995 ? kPowerCap : kIdle;
  return 0;
}

VIRTUAL_GPU_API int nvmlDeviceGetNvLinkState(void* /*device*/, unsigned /*link*/, int* active) {
  *active = scenario().nvlink == "0" ? 0 : 1;
  return 0;
}

VIRTUAL_GPU_API int nvmlDeviceGetP2PStatus(const int* one, const int* other, int what,
                                           int* status) {
  if (what != 2) broken("unmodelled", "a peer status other than NVLink's");
  const bool joined =
      scenario().nvlink == "1" || (scenario().nvlink == "pairs" && *one / 2 == *other / 2);
  *status = joined ? 0 : 5;  // 5: not supported
  return 0;
}

VIRTUAL_GPU_API int nvmlDeviceGetComputeRunningProcesses_v3(void* /*device*/, unsigned* count,
                                                            void* /*into*/) {
  *count = struck() ? static_cast<unsigned>(scenario().other_processes) : 0;
  return *count == 0 ? 0 : 7;  // 7: insufficient size
}
