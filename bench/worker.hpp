#pragma once

#include "harness/backend/engine.hpp"
#include "harness/ranks/group.hpp"

namespace overlap {

/// The whole life of a rank. `arguments` is what the front program passes: --plan PATH.
int worker_main(const std::vector<std::string>& arguments, Engine (*make_engine)(const Group&));

}  // namespace overlap
