#pragma once

#include <cuda_runtime_api.h>
#include <string>

#include "harness/cases/machine.hpp"
#include "harness/figures/timeline.hpp"
#include "harness/ranks/group.hpp"

namespace overlap {

// NVML is loaded at run time, and every reading is optional.

class NvmlDevice {
 public:
  explicit NvmlDevice(const std::string& bus_id);

  /// How many have a compute context on the GPU, or -1 where that cannot be read.
  int count_processes() const;
  DeviceState state() const;
  bool has_nvlink() const;
  /// Directly or through a switch. False where that cannot be read.
  bool has_nvlink_to(const NvmlDevice& other) const;

 private:
  void* library_;  // null where NVML does not know the GPU
  void* device_ = nullptr;
};

/// At least one. Otherwise throws RunError, saying what is missing.
int count_devices();

/// This rank's GPU: the only one it can see, or the one at its place among the host's ranks.
int choose_device(const Group& group);

/// Creates no context, so it does not count this process among the GPU's users.
DeviceInfo describe_device(int device);

cudaDeviceProp device_properties(int device);

/// The CUDA runtime's version, and the newest that the driver supports.
std::map<std::string, std::string> cuda_versions();

}  // namespace overlap
