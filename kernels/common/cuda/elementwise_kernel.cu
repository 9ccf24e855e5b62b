#include <cuda_fp16.h>

#include "kernels/common/cuda/elementwise_kernel.hpp"

namespace overlap {
namespace {

template <typename Element, std::size_t Count>
struct alignas(sizeof(Element) * Count) Pack {
  Element values[Count];
};

/// Whole packs move in one instruction; the last thread finishes what is left over.
template <typename From, typename To, std::size_t Count, typename Convert>
__device__ void convert_pack(const ElementCall& call, Convert convert) {
  const std::size_t pack = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::size_t first = pack * Count;
  if (first + Count > call.count) {
    for (std::size_t i = first; i < call.count; ++i) {
      reinterpret_cast<To*>(call.to)[i] = convert(reinterpret_cast<const From*>(call.from)[i], i);
    }
    return;
  }
  const Pack<From, Count> from = reinterpret_cast<const Pack<From, Count>*>(call.from)[pack];
  Pack<To, Count> to;
  for (std::size_t i = 0; i < Count; ++i) to.values[i] = convert(from.values[i], first + i);
  reinterpret_cast<Pack<To, Count>*>(call.to)[pack] = to;
}

constexpr std::size_t kValues = elements_per_thread(ElementCall::Kind::update);
constexpr std::size_t kBytes = elements_per_thread(ElementCall::Kind::copy);

}  // namespace

__global__ void map_elements(ElementCall call) {
  const auto* const weights = reinterpret_cast<const float*>(call.weights);
  switch (call.kind) {
    case ElementCall::Kind::update:
      return convert_pack<float, float, kValues>(call, [=](float gradient, std::size_t i) {
        return weights[i] - kLearningRate * gradient;
      });
    case ElementCall::Kind::narrow:
      return convert_pack<float, __half, kValues>(
          call, [](float value, std::size_t) { return __float2half(value); });
    case ElementCall::Kind::widen:
      return convert_pack<__half, float, kValues>(
          call, [](__half value, std::size_t) { return __half2float(value); });
    case ElementCall::Kind::copy:
      return convert_pack<char, char, kBytes>(call, [](char byte, std::size_t) { return byte; });
  }
}

const void* elementwise_kernel() { return reinterpret_cast<const void*>(map_elements); }

}  // namespace overlap
