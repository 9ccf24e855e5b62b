#include "kernels/common/host/on_host.hpp"
#include "kernels/update/reference.hpp"

namespace overlap {

const HostMaker kHostUpdate(maker<OnHost, UpdateSpec, SgdStep>());

}  // namespace overlap
