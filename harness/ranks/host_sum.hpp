#pragma once

#include <cstddef>
#include <memory>

namespace overlap {

/// All-reduce of host memory, on a communicator of its own. MPI_Finalize frees that.
class HostSum {
 public:
  /// All ranks call this together.
  HostSum();
  ~HostSum();

  /// In place. Any thread may call it, while no other is inside MPI.
  void operator()(float* values, std::size_t count) const;

 private:
  struct Communicator;
  std::unique_ptr<Communicator> communicator_;
};

}  // namespace overlap
