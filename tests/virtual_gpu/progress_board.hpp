#pragma once
// With two communicators, a rank can wait in one for a peer that waits in the other. Their clocks
// would then stand still for ever, so each rank shows the others how far it is safe to go on.

#include <array>
#include <atomic>

namespace virtual_gpu {

struct Progress {
  std::atomic<double> quiet_until_us;  // it joins no further collective before this shared time
  std::array<std::atomic<long>, 256> meetings;  // that it has joined, for each team
};

/// Maps memory that all ranks share. They call this together.
void open_progress_board();
/// Before the board is open, every rank is this process.
Progress& progress_of(int rank);

}  // namespace virtual_gpu
