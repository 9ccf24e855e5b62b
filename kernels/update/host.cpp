#include "kernels/common/host/on_host.hpp"
#include "kernels/update/reference.hpp"

namespace overlap::inline kernels {

const HostMaker kHostUpdate(maker<OnHost, UpdateSpec, SgdStep>());

}  // namespace overlap::inline kernels
