#pragma once

#include <mpi.h>

namespace virtual_gpu {

/// On a small machine the tests keep every core busy, and a rank would spin while its peer waits
/// for another core. On one core, giving way to the peer takes a single switch.
void share_one_core(MPI_Comm peers);

}  // namespace virtual_gpu
