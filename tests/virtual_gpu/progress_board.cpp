#include "tests/virtual_gpu/progress_board.hpp"

#include <fcntl.h>
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string>

#include "tests/virtual_gpu/scenario.hpp"

namespace virtual_gpu {
namespace {

Progress* board = nullptr;

}  // namespace

void open_progress_board() {
  if (board != nullptr) return;
  const std::size_t size = sizeof(Progress) * static_cast<std::size_t>(rank_count());
  std::array<int, 2> owner = {getpid(), memfd_create("progress", MFD_CLOEXEC)};
  const bool is_sized = ftruncate(owner[1], static_cast<off_t>(size)) == 0;
  MPI_Bcast(owner.data(), 2, MPI_INT, 0, MPI_COMM_WORLD);
  const std::string path = "/proc/" + std::to_string(owner[0]) + "/fd/" + std::to_string(owner[1]);
  void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED,
                            open(path.c_str(), O_RDWR | O_CLOEXEC), 0);
  if (!is_sized || memory == MAP_FAILED) broken("unmodelled", "ranks that cannot share memory");
  board = static_cast<Progress*>(memory);
}

Progress& progress_of(int rank) {
  static Progress alone;
  return board == nullptr ? alone : board[rank];
}

}  // namespace virtual_gpu
