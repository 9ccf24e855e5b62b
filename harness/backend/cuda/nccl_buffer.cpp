#include "harness/backend/cuda/nccl_buffer.hpp"

#include "harness/backend/cuda/nccl_library.hpp"

namespace overlap {

void NcclBuffer::require_support(Buffers kind) {
  if (kind == Buffers::registered) require_nccl(NCCL_VERSION(2, 19, 0), "buffers registered");
  if (kind == Buffers::symmetric) require_nccl(NCCL_VERSION(2, 27, 0), "buffers symmetric");
}

NcclBuffer::NcclBuffer(const Group& group, ncclComm_t communicator, Buffers kind, Bytes size,
                       cudaStream_t stream)
    : DeviceMemory(size, stream),
      communicator_(communicator),
      is_window_(kind == Buffers::symmetric) {
  // Registering a window is collective, so no rank may go on alone.
  const auto call_on_all = [&](const char* name, auto... arguments) {
    const ncclResult_t status = call_newer(name, arguments...);
    const std::string failure =
        group.first_complaint(status == ncclSuccess ? "" : printable(nccl_failure(status, name)));
    if (failure.empty()) return;
    release();
    throw Unsupported(failure);
  };
  constexpr int kCollectiveSymmetric = 0x01;  // NCCL_WIN_COLL_SYMMETRIC, which old headers lack
  constexpr std::size_t kWindowAlignment = 4096;
  const std::size_t whole = divide_up(size, kWindowAlignment) * kWindowAlignment;
  call_on_all("ncclMemAlloc", &memory_, whole);
  if (is_window_)
    call_on_all("ncclCommWindowRegister", communicator, memory_, whole, &registration_,
                kCollectiveSymmetric);
  else
    call_on_all("ncclCommRegister", communicator, memory_, whole, &registration_);
}

void NcclBuffer::release() noexcept {
  if (device_abandoned) return;
  if (registration_ != nullptr)
    call_newer(is_window_ ? "ncclCommWindowDeregister" : "ncclCommDeregister", communicator_,
               registration_);
  if (memory_ != nullptr) call_newer("ncclMemFree", memory_);
}

}  // namespace overlap
