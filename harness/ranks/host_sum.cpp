#include "harness/ranks/host_sum.hpp"

#include "harness/ranks/mpi_check.hpp"

namespace overlap {

struct HostSum::Communicator {
  MPI_Comm handle = MPI_COMM_NULL;
};

HostSum::HostSum() : communicator_(std::make_unique<Communicator>()) {
  OVERLAP_MPI(MPI_Comm_dup, MPI_COMM_WORLD, &communicator_->handle);
}

HostSum::~HostSum() = default;

void HostSum::operator()(float* values, std::size_t count) const {
  OVERLAP_MPI(MPI_Allreduce, MPI_IN_PLACE, values, static_cast<int>(count), MPI_FLOAT, MPI_SUM,
              communicator_->handle);
}

}  // namespace overlap
