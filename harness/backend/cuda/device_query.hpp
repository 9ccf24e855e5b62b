#pragma once

#include <cuda_runtime_api.h>

#include "harness/cases/machine.hpp"
#include "harness/ranks/group.hpp"

namespace overlap {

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
