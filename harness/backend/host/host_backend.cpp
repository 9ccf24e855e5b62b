#include "harness/backend/host/host_backend.hpp"

#include <array>
#include <climits>
#include <cstring>
#include <map>
#include <mutex>
#include <new>

#include "harness/ranks/host_sum.hpp"
#include "harness/ranks/mpi_check.hpp"

namespace overlap {
namespace {

class HostBuffer final : public Buffer {
 public:
  explicit HostBuffer(Bytes size)
      : size_(size), data_(static_cast<std::byte*>(::operator new(size, kAlignment))) {}

  std::byte* data() const override { return data_.get(); }
  Bytes size() const override { return size_; }
  void write(Bytes offset, std::span<const std::byte> bytes) override {
    std::memcpy(data() + offset, bytes.data(), bytes.size());
  }
  void read(Bytes offset, std::span<std::byte> bytes) const override {
    std::memcpy(bytes.data(), data() + offset, bytes.size());
  }
  void poison() override { std::memset(data(), 0xFF, size_); }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(std::byte* data) const { ::operator delete(data, kAlignment); }
  };

  Bytes size_;
  std::unique_ptr<std::byte, Free> data_;
};

MPI_Datatype mpi_type(DataType type) { return type == DataType::fp32 ? MPI_FLOAT : MPI_UINT16_T; }

/// MPI has no fp16, so compressed gradients are summed by a function of ours, as in Horovod.
MPI_Op sum_of(DataType type) {
  if (type == DataType::fp32) return MPI_SUM;
  static MPI_Op half_sum = [] {
    MPI_User_function* const add = [](void* from, void* into, int* count, MPI_Datatype* /*type*/) {
      add_halves(static_cast<std::uint16_t*>(from), static_cast<std::uint16_t*>(into),
                 static_cast<std::size_t>(*count));
    };
    MPI_Op created = MPI_OP_NULL;
    OVERLAP_MPI(MPI_Op_create, add, 1, &created);
    return created;
  }();
  return half_sum;
}

const void* input_of(const CollectiveCall& call) {
  return call.in_place ? MPI_IN_PLACE : call.send;
}

struct Ring {
  MPI_Comm all;
  int next, previous;
};

/// The blocking calls spin inside MPI, and match a bare loop; polling the non-blocking ones is
/// slower.
void run_spinning(const CollectiveCall& call, const Ring& ring) {
  MPI_Comm peers = ring.all;
  const int count = static_cast<int>(call.count);
  MPI_Datatype type = mpi_type(call.type);
  switch (call.kind) {
    case CollectiveKind::all_reduce:
      return OVERLAP_MPI(MPI_Allreduce, input_of(call), call.receive, count, type,
                         sum_of(call.type), peers);
    case CollectiveKind::all_gather:
      return OVERLAP_MPI(MPI_Allgather, input_of(call), count, type, call.receive, count, type,
                         peers);
    case CollectiveKind::reduce_scatter:
      return OVERLAP_MPI(MPI_Reduce_scatter_block, call.send, call.receive, count, type,
                         sum_of(call.type), peers);
    case CollectiveKind::all_to_all:
      return OVERLAP_MPI(MPI_Alltoall, call.send, count, type, call.receive, count, type, peers);
    case CollectiveKind::send_recv:
      return OVERLAP_MPI(MPI_Sendrecv, call.send, count, type, ring.next, 0, call.receive, count,
                         type, ring.previous, 0, peers, MPI_STATUS_IGNORE);
    case CollectiveKind::none: break;
  }
}

using Requests = std::array<MPI_Request, 2>;

void start(const CollectiveCall& call, const Ring& ring, Requests& requests) {
  MPI_Comm peers = ring.all;
  MPI_Request* const request = requests.data();
  const int count = static_cast<int>(call.count);
  MPI_Datatype type = mpi_type(call.type);
  switch (call.kind) {
    case CollectiveKind::all_reduce:
      return OVERLAP_MPI(MPI_Iallreduce, input_of(call), call.receive, count, type,
                         sum_of(call.type), peers, request);
    case CollectiveKind::all_gather:
      return OVERLAP_MPI(MPI_Iallgather, input_of(call), count, type, call.receive, count, type,
                         peers, request);
    case CollectiveKind::reduce_scatter:
      return OVERLAP_MPI(MPI_Ireduce_scatter_block, call.send, call.receive, count, type,
                         sum_of(call.type), peers, request);
    case CollectiveKind::all_to_all:
      return OVERLAP_MPI(MPI_Ialltoall, call.send, count, type, call.receive, count, type, peers,
                         request);
    case CollectiveKind::send_recv:
      OVERLAP_MPI(MPI_Irecv, call.receive, count, type, ring.previous, 0, peers, &requests[1]);
      return OVERLAP_MPI(MPI_Isend, call.send, count, type, ring.next, 0, peers, request);
    case CollectiveKind::none: break;
  }
}

bool is_done(MPI_Request& request) {
  int done = 0;
  OVERLAP_MPI(MPI_Test, &request, &done, MPI_STATUS_IGNORE);
  return done != 0;
}

/// Two threads can be in here at once, and take turns inside MPI.
void run_polling(const CollectiveCall& call, const Ring& ring, std::mutex& inside_mpi) {
  Requests requests = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  std::unique_lock turn(inside_mpi);
  start(call, ring, requests);
  // One by one: with Open MPI, polling MPI_Testall takes longer.
  for (MPI_Request& request : requests) {
    while (!is_done(request)) {
      turn.unlock();
      if (call.progress == Progress::sleep)
        std::this_thread::sleep_for(std::chrono::microseconds(20));
      else
        std::this_thread::yield();
      turn.lock();
    }
  }
}

}  // namespace

/// The collectives' own, apart from the one that ranks agree on. MPI_Finalize frees them.
struct HostBackend::Communicators {
  std::map<Peers, MPI_Comm> handles;
  std::mutex inside_mpi;
};

HostBackend::HostBackend(const Group& group, std::map<std::string, std::string> versions)
    : group_(group),
      versions_(std::move(versions)),
      binding_(bind_to_cores(group, -1)),
      communicators_(std::make_unique<Communicators>()) {}

HostBackend::~HostBackend() = default;

BackendTraits HostBackend::traits() const {
  // Threads that share a core swap every few milliseconds, so shorter runs miss the contention.
  return {.events_cost_time = false,
          .least_compute_us = 40'000,
          .cache_bytes = binding_.cache_bytes,
          .memory_bytes = binding_.memory_bytes,
          .spare_cpus = binding_.spare_cpus};
}

RankInfo HostBackend::describe() const {
  RankInfo info;
  info.cpu = binding_.cpu;
  info.versions = versions_;
  return info;
}

void HostBackend::connect() {
  if (group_.size() > 1) OVERLAP_MPI(MPI_Comm_dup, MPI_COMM_WORLD, &communicators_->handles[{}]);
}

std::unique_ptr<Buffer> HostBackend::allocate(Bytes bytes) {
  return std::make_unique<HostBuffer>(bytes);
}

std::vector<std::string> HostBackend::prepare_collective(const Case& item,
                                                         const std::set<Peers>& groupings) {
  if (item.path == Path::staged) throw Unsupported("the staged path needs a GPU");
  if (item.in_place && item.collective == CollectiveKind::reduce_scatter)
    throw Unsupported("MPI's in-place reduce-scatter leaves its output elsewhere than NCCL's");
  const bool sums = item.has_collective() && traits_of(item.collective).receives == Receives::sum;
  if (sums && item.dtype != DataType::fp32) {
    throw Unsupported(fmt::format("MPI has no {} sum on the CPU", name_of(item.dtype)));
  }
  if (item.total / element_bytes(item.dtype) > INT_MAX) {
    throw Unsupported("MPI counts elements in an int, and the total has more");
  }
  for (const Peers& peers : groupings) {
    if (peers.are_all() || communicators_->handles.contains(peers)) continue;
    const int first = peers.group_of(group_.rank(), group_.size()).front();
    OVERLAP_MPI(MPI_Comm_split, MPI_COMM_WORLD, first, group_.rank(),
                &communicators_->handles[peers]);
  }
  return {};
}

void HostBackend::run_collective(const CollectiveCall& call) const {
  if (group_.size() == 1) {  // it sends to itself, and has not started MPI
    std::memcpy(call.receive, call.send, call.count * element_bytes(call.type));
    return;
  }
  const Peers& peers = call.communicator.peers;
  const int place = peers.place_of(group_.rank());
  const int size = peers.size(group_.size());
  const Ring ring{communicators_->handles.at(peers), (place + 1) % size, (place + size - 1) % size};
  // A blocking call would shut the other communicator's thread out of MPI.
  if (call.progress == Progress::spin && peers.are_all()) return run_spinning(call, ring);
  run_polling(call, ring, communicators_->inside_mpi);
}

void HostBackend::launch_collective(const CollectiveCall& call) {
  streams_.stream(call.stream).enqueue([this, call] { run_collective(call); });
}

}  // namespace overlap
