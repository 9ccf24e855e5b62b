#pragma once

#include "harness/backend/host/host_backend.hpp"
#include "harness/backend/workload.hpp"

namespace overlap {

/// `cpu` and `memory`. In a collective's place, each burst uses its length in CPU time, as the
/// collective's thread does. Throws Unsupported for the loads that need a GPU.
std::unique_ptr<Load> make_host_load(HostBackend& backend, const LoadSpec& spec,
                                     bool replaces_collective);

}  // namespace overlap
