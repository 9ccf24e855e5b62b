#pragma once

#include "harness/backend/backend.hpp"
#include "harness/backend/workload.hpp"

namespace overlap::inline kernels {

/// The optimizer's step as a kernel of its own: all memory traffic, and hardly any arithmetic.
std::unique_ptr<Workload> make_update(Backend& backend, const ElementLauncher& launch,
                                      const UpdateSpec& spec);

}  // namespace overlap::inline kernels
