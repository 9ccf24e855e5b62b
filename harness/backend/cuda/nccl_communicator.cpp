#include "harness/backend/cuda/nccl_communicator.hpp"

#include <fmt/format.h>

#include <cstring>

static_assert(NCCL_VERSION_CODE >= NCCL_VERSION(2, 18, 0),
              "overlap-bench needs NCCL 2.18 or newer");

namespace overlap::inline backend {

// NOLINTNEXTLINE(misc-use-anonymous-namespace): OVERLAP_CHECK looks in namespace overlap
static void check_status(ncclResult_t status, const char* call) {
  if (status == ncclSuccess) return;
  const std::string detail = trim(ncclGetLastError(nullptr));
  fail_device(fmt::format("{} failed: {}{}. NCCL_DEBUG=INFO shows more", call,
                          ncclGetErrorString(status), detail.empty() ? "" : ": " + detail));
}

namespace {

ncclDataType_t nccl_type(DataType type) {
  if (type == DataType::fp32) return ncclFloat32;
  return type == DataType::fp16 ? ncclFloat16 : ncclBfloat16;
}

}  // namespace

NcclCommunicator::NcclCommunicator(const Group& group, int max_ctas)
    : ranks_(group.size()), next_(group.next_rank()), previous_(group.previous_rank()) {
  ncclUniqueId id{};
  if (group.is_leader()) OVERLAP_CHECK(ncclGetUniqueId, &id);
  const std::string shared = group.broadcast(std::string(id.internal, sizeof id.internal));
  std::memcpy(id.internal, shared.data(), sizeof id.internal);
  if (max_ctas == 0) {
    OVERLAP_CREATE(handle_, ncclCommInitRank, ranks_, id, group.rank());
    return;
  }
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.maxCTAs = max_ctas;
  OVERLAP_CREATE(handle_, ncclCommInitRankConfig, ranks_, id, group.rank(), &config);
}

void NcclCommunicator::launch(const CollectiveCall& call, cudaStream_t stream) {
  const ncclDataType_t type = nccl_type(call.type);
  ncclComm_t peers = handle_.get();
  switch (call.kind) {
    case CollectiveKind::all_reduce:
      return OVERLAP_CHECK(ncclAllReduce, call.send, call.receive, call.count, type, ncclSum, peers,
                           stream);
    case CollectiveKind::all_gather:
      return OVERLAP_CHECK(ncclAllGather, call.send, call.receive, call.count, type, peers, stream);
    case CollectiveKind::reduce_scatter:
      return OVERLAP_CHECK(ncclReduceScatter, call.send, call.receive, call.count, type, ncclSum,
                           peers, stream);
    case CollectiveKind::all_to_all: return launch_all_to_all(call, stream);
    case CollectiveKind::send_recv: return launch_send_recv(call, stream);
    case CollectiveKind::none: break;
  }
}

// NCCL has a call of its own for this only from 2.28.
void NcclCommunicator::launch_all_to_all(const CollectiveCall& call, cudaStream_t stream) {
  const ncclDataType_t type = nccl_type(call.type);
  OVERLAP_CHECK(ncclGroupStart);
  for (int peer = 0; peer < ranks_; ++peer) {
    const Bytes offset = static_cast<Bytes>(peer) * call.count * element_bytes(call.type);
    OVERLAP_CHECK(ncclSend, call.send + offset, call.count, type, peer, handle_.get(), stream);
    OVERLAP_CHECK(ncclRecv, call.receive + offset, call.count, type, peer, handle_.get(), stream);
  }
  OVERLAP_CHECK(ncclGroupEnd);
}

// To itself, a rank's copy is NCCL's own kernel, as long as it is not in place.
void NcclCommunicator::launch_send_recv(const CollectiveCall& call, cudaStream_t stream) {
  const ncclDataType_t type = nccl_type(call.type);
  OVERLAP_CHECK(ncclGroupStart);
  OVERLAP_CHECK(ncclSend, call.send, call.count, type, next_, handle_.get(), stream);
  OVERLAP_CHECK(ncclRecv, call.receive, call.count, type, previous_, handle_.get(), stream);
  OVERLAP_CHECK(ncclGroupEnd);
}

void NcclCommunicator::poll() const {
  ncclResult_t background = ncclSuccess;
  OVERLAP_CHECK(ncclCommGetAsyncError, handle_.get(), &background);
  check_status(background, "a collective in flight (ncclCommGetAsyncError)");
}

void NcclCommunicator::abort() noexcept {
  if (handle_) static_cast<void>(ncclCommAbort(handle_.release()));
}

std::string NcclCommunicator::version() {
  int code = 0;
  OVERLAP_CHECK(ncclGetVersion, &code);
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

}  // namespace overlap::inline backend
