#include "bench/trace/uncounted.hpp"

#include <algorithm>
#include "bench/trace/kernel_names.hpp"

namespace overlap {
namespace {

constexpr Ns kLeastShareOfSpan = 50;  // 2%
// Communication holds a few SMs for long, where compute fills the GPU or ends soon.
constexpr Ns kLeastLengthNs = 100'000;
constexpr std::int64_t kMostBlocks = 64;

struct NameUse {
  std::size_t count = 0;
  Ns time = 0;
  std::int64_t blocks = 0;
  bool is_copy = false;
};

bool looks_like_comm(const std::string& name, const NameUse& use, bool on_side_stream) {
  if (use.is_copy) return is_peer_copy(name);
  const std::string function = function_name(name);
  // torch.compile names a fused kernel after the collectives around it.
  if (function.starts_with("triton_") || function.starts_with("at::")) return false;
  if (mentions(function, {"allreduce", "allgather", "reducescatter", "alltoall", "all2all",
                          "sendrecv", "p2p", "rdma", "shmem", "collective"}))
    return true;
  const bool computes =
      mentions(function,
               {"gemm", "matmul", "conv", "attention", "attn", "flash", "norm", "cutlass", "cublas",
                "cudnn", "elementwise", "fusion", "embedding", "adam", "cast", "layout", "cub"});
  return on_side_stream && !computes && use.blocks <= kMostBlocks &&
         use.time >= kLeastLengthNs * static_cast<Ns>(use.count);
}

}  // namespace

std::vector<Uncounted> uncounted_streams(const GpuTrace& trace, const DeviceActivity& device,
                                         Ns span) {
  std::map<TextId, std::map<TextId, NameUse>> streams;
  for (const auto* const list : {&device.kernels, &device.copies}) {
    for (const Kernel& each : *list) {
      if (each.is_comm()) continue;
      NameUse& use = streams[each.stream][each.name];
      use = {use.count + 1, add_lengths(use.time, each.span.length()),
             std::max(use.blocks, each.blocks), each.is_copy};
    }
  }
  const TextId main = main_stream(device);
  std::vector<Uncounted> found;
  for (const auto& [stream, uses] : streams) {
    Uncounted work{trace.texts[stream], ""};
    Ns longest = 0;
    for (const auto& [name, use] : uses) {
      if (!looks_like_comm(trace.texts[name], use, stream != main)) continue;
      work.time = add_lengths(work.time, use.time);
      if (use.time > longest) work.function = function_name(trace.texts[name]);
      longest = std::max(longest, use.time);
    }
    if (work.time > span / kLeastShareOfSpan) found.push_back(std::move(work));
  }
  return found;
}

}  // namespace overlap
