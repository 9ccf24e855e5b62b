#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace overlap {

// fp16 on the CPU, at memory speed where it has the instructions. The casts are timed.

void narrow_to_half(const float* from, std::uint16_t* to, std::size_t count);
void widen_from_half(const std::uint16_t* from, float* to, std::size_t count);
void add_halves(const std::uint16_t* from, std::uint16_t* into, std::size_t count);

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
