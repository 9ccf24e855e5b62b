// Collectives that meet across the real MPI ranks of the test, and really reduce.

#include <mpi.h>
#include <nccl.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "tests/virtual_gpu/device.hpp"
#include "tests/virtual_gpu/resources.hpp"
#include "tests/virtual_gpu/scenario.hpp"

using namespace virtual_gpu;
using overlap::DataType;

namespace {

enum class Kind { all_reduce, all_gather, reduce_scatter, all_to_all };

struct Signature {
  Kind kind;
  ncclDataType_t type;
  std::size_t count;
  std::size_t ctas;  // tells the communicators apart
  bool operator==(const Signature&) const = default;
};

struct Arrival {
  Signature signature;
  double time_us;
};

struct Transfer {
  const void* buffer;
  std::size_t count;
  ncclDataType_t type;
  int peer;
  ncclComm_t comm;
  cudaStream_t stream;
};

constexpr std::string_view kUniqueId = "virtual";

MPI_Comm peers = MPI_COMM_NULL;
std::size_t ranks = 0;
std::map<ncclComm_t, int> ctas_of;
bool in_group = false;
std::vector<Transfer> sends, receives;

DataType type_of(ncclDataType_t type) {
  return type == ncclFloat32   ? DataType::fp32
         : type == ncclFloat16 ? DataType::fp16
                               : DataType::bf16;
}

std::size_t elements_sent(const Signature& call) {
  return call.count *
         (call.kind == Kind::reduce_scatter || call.kind == Kind::all_to_all ? ranks : 1);
}

std::size_t elements_received(const Signature& call) {
  return call.count * (call.kind == Kind::all_gather || call.kind == Kind::all_to_all ? ranks : 1);
}

void exchange(const Signature& call, const void* send, void* receive) {
  const DataType type = type_of(call.type);
  device_bytes(send, elements_sent(call) * element_bytes(type), "a collective's input");
  device_bytes(receive, elements_received(call) * element_bytes(type), "a collective's output");
  if (scenario().data == 0) return;
  const std::vector<float> in = read_floats(send, elements_sent(call), type);
  std::vector<float> out(elements_received(call));
  const int count = static_cast<int>(call.count);
  switch (call.kind) {
    case Kind::all_reduce:
      MPI_Allreduce(in.data(), out.data(), count, MPI_FLOAT, MPI_SUM, peers);
      break;
    case Kind::all_gather:
      MPI_Allgather(in.data(), count, MPI_FLOAT, out.data(), count, MPI_FLOAT, peers);
      break;
    case Kind::reduce_scatter:
      MPI_Reduce_scatter_block(in.data(), out.data(), count, MPI_FLOAT, MPI_SUM, peers);
      break;
    case Kind::all_to_all:
      MPI_Alltoall(in.data(), count, MPI_FLOAT, out.data(), count, MPI_FLOAT, peers);
      break;
  }
  if (struck() && scenario().wrong == "sum") out[out.size() / 2] += 1;
  write_floats(receive, out, type);
}

/// A collective that has got its SMs, and waits for the other ranks' to get theirs.
struct Meeting {
  Arrival mine;
  const void* send;
  void* receive;
  std::vector<Arrival> all = {};
  MPI_Request request = MPI_REQUEST_NULL;

  std::optional<double> wait_us() {
    if (struck() && scenario().async_error != 0) return std::nullopt;
    if (all.empty()) {
      mine.time_us = device().shared_time_us();
      all.resize(ranks);
      MPI_Iallgather(&mine, sizeof mine, MPI_BYTE, all.data(), sizeof mine, MPI_BYTE, peers,
                     &request);
    }
    int met = 0;
    MPI_Test(&request, &met, MPI_STATUS_IGNORE);
    if (met == 0) return std::nullopt;
    if (std::ranges::count(all, mine.signature, &Arrival::signature) != std::ssize(all)) {
      broken("mismatched-collectives", "the ranks differ in kind, type or count");
    }
    exchange(mine.signature, send, receive);
    return std::ranges::max(all, {}, &Arrival::time_us).time_us - mine.time_us;
  }
};

ncclResult_t launch(Signature call, const void* send, void* receive, ncclComm_t comm,
                    cudaStream_t stream) {
  const int ctas = ctas_of.at(comm);
  call.ctas = static_cast<std::size_t>(ctas);
  const double bytes_per_us = 1000 * scenario().link_gb_per_s * std::min(1.0, ctas / 8.0);
  const std::size_t bytes =
      std::max(elements_sent(call), elements_received(call)) * element_bytes(type_of(call.type));
  // The size chooses the algorithm, and each algorithm connects at its first use.
  device().note_launch("collective " + std::to_string(static_cast<int>(call.kind)) + " of " +
                       std::to_string(bytes) + " bytes on " + std::to_string(ctas) + " CTAs");
  const auto meeting = std::make_shared<Meeting>(Meeting{{call, 0}, send, receive});
  device().enqueue(stream,
                   {.kind = Operation::Kind::collective,
                    .work_us = scenario().latency_us + static_cast<double>(bytes) / bytes_per_us,
                    .sms = ctas,
                    .delay_us = [meeting] { return meeting->wait_us(); },
                    .streams_memory = true,
                    .name = "_Z39ncclDevKernel_AllReduce_Sum_f32_RING_LLv",
                    .blocks = ctas});
  return ncclSuccess;
}

bool refuses(const char* function, ncclComm_t comm, ncclRedOp_t operation = ncclSum) {
  require_handle(comm, "communicator");
  if (operation != ncclSum) broken("unmodelled", "a reduction other than sum");
  return should_fail(function);
}

ncclResult_t add_transfer(std::vector<Transfer>& transfers, const Transfer& transfer) {
  if (!in_group)
    broken("ungrouped-transfer",
           "sends and receives that depend on each other deadlock outside a group");
  transfers.push_back(transfer);
  return ncclSuccess;
}

bool is_one_share_for_each_peer(const std::vector<Transfer>& transfers) {
  const Transfer& model = sends.front();
  for (std::size_t peer = 0; peer < transfers.size(); ++peer) {
    const Transfer& each = transfers[peer];
    const std::size_t offset = peer * model.count * element_bytes(type_of(model.type));
    if (each.peer != static_cast<int>(peer) || each.count != model.count ||
        each.type != model.type || each.stream != model.stream ||
        each.buffer != static_cast<const std::byte*>(transfers[0].buffer) + offset) {
      return false;
    }
  }
  return transfers.size() == ranks;
}

}  // namespace

VIRTUAL_GPU_API ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  if (should_fail(__func__)) return ncclSystemError;
  *uniqueId = {};
  std::ranges::copy(kUniqueId, uniqueId->internal);
  return ncclSuccess;
}

VIRTUAL_GPU_API ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId commId,
                                              int rank) {
  if (should_fail(__func__)) return ncclSystemError;
  device().require_no_closed_gate("allocation-behind-gate", __func__);
  if (kUniqueId != commId.internal)
    broken("unique-id", "every rank needs the id that one of them made");
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &peers);
  ranks = static_cast<std::size_t>(nranks);
  const int bus = current_bus();
  std::vector<int> buses(ranks);
  MPI_Allgather(&bus, 1, MPI_INT, buses.data(), 1, MPI_INT, peers);
  if (std::ranges::count(buses, bus) > 1 && std::getenv("NCCL_HOSTID") == nullptr) {
    broken("duplicate-device", "two ranks use one GPU");
  }
  if (const char* log = std::getenv("NCCL_DEBUG_FILE")) {
    std::ofstream(log) << "box:1:1 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] via "
                       << (std::getenv("NCCL_P2P_DISABLE") != nullptr ? "SHM/direct/direct"
                                                                      : scenario().transport)
                       << "\n";
  }
  *comm = static_cast<ncclComm_t>(create_handle("communicator"));
  ctas_of[*comm] = kCollectiveSms;
  return ncclSuccess;
}

VIRTUAL_GPU_API ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int nranks,
                                                    ncclUniqueId commId, int rank,
                                                    ncclConfig_t* config) {
  if (should_fail(__func__) || config->size != sizeof *config || config->maxCTAs <= 0)
    return ncclInvalidArgument;
  const ncclResult_t status = ncclCommInitRank(comm, nranks, commId, rank);
  const char* const forced = std::getenv("NCCL_MAX_CTAS");
  if (status == ncclSuccess)
    ctas_of[*comm] =
        std::min(kCollectiveSms, forced != nullptr ? std::stoi(forced) : config->maxCTAs);
  return status;
}

VIRTUAL_GPU_API ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  destroy_handle(comm, "communicator");
  return ncclSuccess;
}

VIRTUAL_GPU_API ncclResult_t ncclCommAbort(ncclComm_t comm) {
  should_fail(__func__);  // it can hang
  device().require_no_closed_gate("wait-behind-gate", __func__);
  return ncclCommDestroy(comm);
}

VIRTUAL_GPU_API ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* asyncError) {
  if (refuses(__func__, comm)) return ncclInvalidArgument;
  *asyncError = struck() && scenario().async_error != 0 ? ncclRemoteError : ncclSuccess;
  return ncclSuccess;
}

VIRTUAL_GPU_API ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count,
                                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                                           cudaStream_t stream) {
  if (refuses(__func__, comm, op)) return ncclInternalError;
  return launch({Kind::all_reduce, datatype, count}, sendbuff, recvbuff, comm, stream);
}

VIRTUAL_GPU_API ncclResult_t ncclAllGather(const void* sendbuff, void* recvbuff, size_t sendcount,
                                           ncclDataType_t datatype, ncclComm_t comm,
                                           cudaStream_t stream) {
  if (refuses(__func__, comm)) return ncclInternalError;
  return launch({Kind::all_gather, datatype, sendcount}, sendbuff, recvbuff, comm, stream);
}

VIRTUAL_GPU_API ncclResult_t ncclReduceScatter(const void* sendbuff, void* recvbuff,
                                               size_t recvcount, ncclDataType_t datatype,
                                               ncclRedOp_t op, ncclComm_t comm,
                                               cudaStream_t stream) {
  if (refuses(__func__, comm, op)) return ncclInternalError;
  return launch({Kind::reduce_scatter, datatype, recvcount}, sendbuff, recvbuff, comm, stream);
}

VIRTUAL_GPU_API ncclResult_t ncclGroupStart() {
  in_group = true;
  return should_fail(__func__) ? ncclInternalError : ncclSuccess;
}

VIRTUAL_GPU_API ncclResult_t ncclSend(const void* sendbuff, size_t count, ncclDataType_t datatype,
                                      int peer, ncclComm_t comm, cudaStream_t stream) {
  if (refuses(__func__, comm)) return ncclInternalError;
  return add_transfer(sends, {sendbuff, count, datatype, peer, comm, stream});
}

VIRTUAL_GPU_API ncclResult_t ncclRecv(void* recvbuff, size_t count, ncclDataType_t datatype,
                                      int peer, ncclComm_t comm, cudaStream_t stream) {
  if (refuses(__func__, comm)) return ncclInternalError;
  return add_transfer(receives, {recvbuff, count, datatype, peer, comm, stream});
}

VIRTUAL_GPU_API ncclResult_t ncclGroupEnd() {
  if (should_fail(__func__)) return ncclInternalError;
  if (sends.empty() || !is_one_share_for_each_peer(sends) ||
      !is_one_share_for_each_peer(receives)) {
    broken("unmodelled", "a group that is not an all-to-all");
  }
  const Transfer send = sends.front();
  void* const receive = const_cast<void*>(receives.front().buffer);
  sends.clear();
  receives.clear();
  in_group = false;
  return launch({Kind::all_to_all, send.type, send.count}, send.buffer, receive, send.comm,
                send.stream);
}
