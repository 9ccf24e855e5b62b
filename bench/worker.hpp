#pragma once

#include "harness/backend/loaded_backend.hpp"
#include "harness/ranks/group.hpp"

namespace overlap {

/// The whole life of a rank. `arguments` is what the front program passes: --plan PATH.
int worker_main(const std::vector<std::string>& arguments,
                LoadedBackend (*load_backend)(const Group&));

}  // namespace overlap
