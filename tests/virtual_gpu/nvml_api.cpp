// The library's soname is NVML's, so the program's dlopen finds these, and never a real GPU's.

#include <cstdio>

#include "tests/virtual_gpu/scenario.hpp"

using namespace virtual_gpu;

VIRTUAL_GPU_API int nvmlInit_v2() { return should_fail(__func__) ? 9 : 0; }  // 9: driver not loaded

VIRTUAL_GPU_API int nvmlSystemGetDriverVersion(char* version, unsigned length) {
  std::snprintf(version, length, "virtual");
  return 0;
}

VIRTUAL_GPU_API int nvmlDeviceGetHandleByPciBusId_v2(const char* /*bus_id*/, void** device) {
  *device = nullptr;
  return 0;
}

VIRTUAL_GPU_API int nvmlDeviceGetComputeRunningProcesses_v3(void* /*device*/, unsigned* count,
                                                            void* /*into*/) {
  *count = struck() ? static_cast<unsigned>(scenario().other_processes) : 0;
  return *count == 0 ? 0 : 7;  // 7: insufficient size
}
