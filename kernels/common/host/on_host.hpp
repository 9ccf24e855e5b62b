#pragma once

#include "harness/backend/host/host_backend.hpp"
#include "harness/backend/user_code.hpp"
#include "kernels/common/maker.hpp"

namespace overlap {

/// What the host's kernels share. They are made on the compute stream's thread.
struct OnHost {
  HostBackend& backend;
  ElementLauncher launch;
  UserCode code;
};

using HostMaker = Registered<Maker<OnHost>>;

}  // namespace overlap
