#include "tests/virtual_gpu/nccl_route.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <string>
#include <utility>

#include "harness/base/units.hpp"
#include "tests/virtual_gpu/device.hpp"
#include "tests/virtual_gpu/nccl_debug.hpp"
#include "tests/virtual_gpu/resources.hpp"
#include "tests/virtual_gpu/scenario.hpp"

namespace virtual_gpu {
namespace {

constexpr int kCtasThatFillTheLink = 8;
constexpr int kRegisteredNvlsCtas = 4;

long meetings = 0;

double share_for(int ctas) { return std::min(1.0, 1.0 * ctas / kCtasThatFillTheLink); }

bool is_kept_from_peer_access() {
  const char* const set = std::getenv("NCCL_P2P_LEVEL");
  const std::string level = set == nullptr ? "" : set;
  return std::getenv("NCCL_P2P_DISABLE") != nullptr || level == "LOC" ||
         (level == "NVL" && scenario().nvlink != "1");
}

void log_tuning(const std::string& text) {
  if (own_rank() == 0) nccl_info("TUNING", text);
}

Route on_copy_engines(Communicator& communicator, const std::string& size) {
  if (!std::exchange(communicator.has_copy_engines, true)) nccl_info("INIT", "Init CE, rank 0");
  if (nccl_version() >= 23200) log_tuning("Collective [Copy Engine]: " + size + "cudaMemcpy");
  return {0, 1, nullptr, true};
}

/// A capture registers its buffers by itself, which NVLS cannot do with cudaMalloc's memory.
void fail_to_register_for_graph() {
  const char* const wanted = std::getenv("NCCL_GRAPH_REGISTER");
  if (nccl_version() >= 22807 || (wanted != nullptr && std::string(wanted) == "0")) return;
  nccl_warn("Cuda failure 1 'invalid argument'");
  create_handle("multicast object");  // which nothing releases
}

Route with_usual_kernel(const Communicator& communicator, const Request& request, bool registered,
                        const std::string& size) {
  const bool large = request.bytes >= overlap::kMiB;
  const bool wants_nvls = request.kind == CollectiveKind::all_reduce ||
                          (registered && communicator.policy == Policy::efficiency);
  const bool nvls = large && wants_nvls && scenario().nvls != 0;
  if (nvls && device().capture && request.buffers == Registration::none)
    fail_to_register_for_graph();
  int ctas = communicator.ctas;
  double share = share_for(ctas);
  if (registered && nvls) {
    ++meetings;
    nccl_info("REG", "rank 0 reuse registered NVLS sendbuff 0x1, recvbuff 0x2");
    ctas = std::max(communicator.min_ctas, std::min(ctas, kRegisteredNvlsCtas));
    share = share_for(2 * ctas);
  } else if (registered && large && request.kind != CollectiveKind::reduce_scatter &&
             (request.kind != CollectiveKind::all_reduce || !request.in_place)) {
    nccl_info("REG", "rank 0 - IPC reuse buffer 0x1 size 1");
  } else if (request.buffers != Registration::none) {
    nccl_info("REG", "rank 0 failed to IPC register userbuff 0x1");
  }
  log_tuning("Collective: " + size + "Algo " + (nvls ? "NVLS" : "RING") + " proto " +
             (large ? "SIMPLE" : "LL") + " channel{Lo..Hi}={0.." + std::to_string(ctas - 1) + "}");
  return {ctas, share, "_Z39ncclDevKernel_AllReduce_Sum_f32_RING_LLv"};
}

}  // namespace

std::string transport() {
  return is_kept_from_peer_access() ? "SHM/direct/direct" : scenario().transport;
}

long meetings_of_hosts() { return meetings; }

Route choose_route(Communicator& communicator, const Request& request) {
  const bool is_direct = scenario().fallback == 0 && scenario().peer_access != "0";
  const bool is_allowed = !is_kept_from_peer_access();
  const bool registered = is_direct && is_allowed && request.buffers != Registration::none;
  const bool windows = is_direct && (is_allowed || nccl_version() >= 22807) &&
                       request.buffers == Registration::window && request.is_one_call;
  const std::string size = std::to_string(request.bytes) + " Bytes -> ";
  if (windows && communicator.policy == Policy::zero &&
      (request.kind == CollectiveKind::all_gather || request.kind == CollectiveKind::all_to_all))
    return on_copy_engines(communicator, size);
  if (request.kind == CollectiveKind::all_to_all || request.kind == CollectiveKind::send_recv) {
    if (registered) nccl_info("REG", "rank 0 - IPC reuse buffer 0x1 size 1");
    const auto ctas = static_cast<int>(std::bit_ceil(static_cast<unsigned>(communicator.ctas)));
    return {ctas, share_for(ctas), "_Z22ncclDevKernel_SendRecvv"};
  }
  if (!windows) return with_usual_kernel(communicator, request, registered, size);
  const int ctas = std::min(communicator.ctas, kCtasThatFillTheLink);
  log_tuning("Collective [Symmetric]: " + size + "Kernel AllReduce_RSxLD_AGxST nchannels " +
             std::to_string(ctas) + " nthreads 512 nWorks 1");
  return {ctas, share_for(ctas), "_Z27ncclSymkDevKernel_AllReducev", true};
}

}  // namespace virtual_gpu
