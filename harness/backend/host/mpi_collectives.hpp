#pragma once

#include <mpi.h>

#include <mutex>

#include "harness/backend/backend.hpp"

namespace overlap {

/// A communicator, and this rank's place in it.
struct Ring {
  MPI_Comm all;
  int place, size;

  int next() const { return (place + 1) % size; }
  int previous() const { return (place + size - 1) % size; }
};

/// The blocking calls spin inside MPI, and match a bare loop.
void run_spinning(const CollectiveCall& call, const Ring& ring);

/// Leaves the core to others while it waits. Two threads can be in here at once, and take turns
/// inside MPI.
void run_polling(const CollectiveCall& call, const Ring& ring, std::mutex& inside_mpi);

}  // namespace overlap
