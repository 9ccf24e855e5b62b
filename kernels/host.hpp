#pragma once

#include "harness/backend/host/host_backend.hpp"
#include "harness/backend/workload.hpp"

namespace overlap {

/// oneDNN's kernels, on one thread for each of the rank's cores.
Kernels host_kernels(HostBackend& backend, const UserCode& code = {});

std::map<std::string, std::string> host_kernel_versions();

}  // namespace overlap
