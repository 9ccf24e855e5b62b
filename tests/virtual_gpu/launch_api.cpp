// The project's own kernels, and users': nvcc's registration calls, and what each kernel would have
// done.

#include <algorithm>
#include <cstring>

#include <tuple>
#include "harness/backend/cuda/gate_kernel.hpp"
#include "kernels/common/cuda/elementwise_kernel.hpp"
#include "kernels/loads/cuda/occupier_kernel.hpp"
#include "tests/virtual_gpu/device.hpp"
#include "tests/virtual_gpu/resources.hpp"
#include "tests/virtual_gpu/scenario.hpp"

using namespace virtual_gpu;

namespace {

struct Kernel {
  std::string name;
  std::size_t most_shared_bytes = 48 * overlap::kKiB;
};

// Registration comes before main.
std::map<const void*, Kernel>& kernels() {
  static std::map<const void*, Kernel> registered;
  return registered;
}

Operation gate(const overlap::GateArguments& arguments) {
  volatile overlap::GateFlags* const flags = arguments.flags;
  if (!is_pinned(const_cast<overlap::GateFlags*>(flags), sizeof *flags)) {
    broken("freed-memory", "the gate's flags are not in mapped memory");
  }
  static double timeouts = 0;
  const bool gives_up = flags->open == 0 && struck() && timeouts++ < scenario().gate_timeouts;
  return {.kind = Operation::Kind::gate,
          .work_us = struck() ? scenario().late_us : 0,
          .delay_us = [=] { return flags->open != 0 ? std::optional(0.0) : std::nullopt; },
          .on_end = [=](double /*begin_us*/,
                        double /*end_us*/) { flags->timed_out = gives_up ? 1 : 0; }};
}

Operation occupier(const overlap::OccupierArguments& arguments, unsigned blocks,
                   std::size_t shared_bytes) {
  // Blocks that leave room for another share an SM.
  const unsigned per_sm =
      2 * shared_bytes > 227 * overlap::kKiB && !should_refuse("occupy_sm") ? 1 : 2;
  constexpr double kMostBytesPerNs = 100;  // of one SM
  const double rate = std::min<double>(arguments.bytes_per_ns, kMostBytesPerNs);
  const auto record = [=](double begin_us, double end_us) {
    if (rate > 0) {
      for (const std::byte* tiles : {arguments.from, static_cast<const std::byte*>(arguments.to)})
        device_bytes(tiles, arguments.tiles * overlap::kTileBytes, "the memory load");
    }
    const auto bytes =
        device_bytes(arguments.holds, blocks * sizeof(overlap::SmHold), "the occupier");
    for (unsigned block = 0; block < blocks; ++block) {
      const overlap::SmHold hold{static_cast<std::uint64_t>(begin_us * 1000),
                                 static_cast<std::uint64_t>(end_us * 1000), block / per_sm,
                                 static_cast<std::uint64_t>(rate * 1000 * (end_us - begin_us))};
      std::memcpy(&bytes[block * sizeof hold], &hold, sizeof hold);
    }
  };
  return {.kind = Operation::Kind::occupier,
          .work_us = static_cast<double>(arguments.duration_ns) / 1000,
          .sms = static_cast<int>((blocks + per_sm - 1) / per_sm),
          .on_end = record,
          .streams_memory = rate > 0};
}

void map_elements(const overlap::ElementCall& call) {
  using Kind = overlap::ElementCall::Kind;
  using enum overlap::DataType;
  const auto from_type = call.kind == Kind::widen ? fp16 : fp32;
  const auto to_type = call.kind == Kind::narrow ? fp16 : fp32;
  const bool copies = call.kind == Kind::copy;
  const auto from = device_bytes(call.from, call.count * (copies ? 1 : element_bytes(from_type)),
                                 "an element-wise input");
  const auto to = device_bytes(call.to, call.count * (copies ? 1 : element_bytes(to_type)),
                               "an element-wise output");
  if (!computes(call.count)) return;
  if (copies) {
    std::ranges::copy(from, to.begin());
    return;
  }
  std::vector<float> values = decode(from_type, from);
  if (call.kind == Kind::update) {
    std::ranges::transform(
        read_floats(call.weights, call.count, fp32), values, values.begin(),
        [](float weight, float gradient) { return weight - overlap::kLearningRate * gradient; });
  }
  if (struck() && scenario().wrong == "element") values.back() += 1;
  write_floats(call.to, values, to_type);
}

/// A million elements take 2 us.
Operation elementwise(const overlap::ElementCall& call, std::size_t threads) {
  for (const std::byte* pointer :
       {call.from, call.weights, static_cast<const std::byte*>(call.to)}) {
    if (reinterpret_cast<std::uintptr_t>(pointer) % 16 != 0)
      broken("alignment", "a vector load needs 16 bytes");
  }
  if (threads * elements_per_thread(call.kind) < call.count)
    broken("unmodelled", "a grid that leaves elements out");
  return {.kind = Operation::Kind::kernel,
          .work_us = 2e-6 * static_cast<double>(call.count),
          .sms = 1,
          .on_end = [=](double /*begin_us*/, double /*end_us*/) { map_elements(call); }};
}

/// It takes a call's time, and computes nothing.
Operation users_kernel() {
  return {.kind = Operation::Kind::kernel, .work_us = scenario().call_us, .sms = 1};
}

struct LaunchConfiguration {
  dim3 grid, block;
  std::size_t shared_bytes;
  cudaStream_t stream;
} pushed;

}  // namespace

/// For a test's Python, which has no kernels.
VIRTUAL_GPU_API void virtual_gpu_launch(cudaStream_t stream) {
  Operation operation = users_kernel();
  operation.name = "users_kernel";
  device().enqueue(stream, std::move(operation));
}

VIRTUAL_GPU_API cudaError_t cudaFuncSetAttribute(const void* func, cudaFuncAttribute attr,
                                                 int value) {
  if (should_fail(__func__) || attr != cudaFuncAttributeMaxDynamicSharedMemorySize)
    return cudaErrorInvalidValue;
  kernels().at(func).most_shared_bytes = static_cast<std::size_t>(value);
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim,
                                             void** args, size_t sharedMem, cudaStream_t stream) {
  if (should_fail(__func__)) return cudaErrorLaunchFailure;
  const Kernel& kernel = kernels().at(func);
  if (sharedMem > kernel.most_shared_bytes)
    broken("shared-memory", "over 48 KiB needs cudaFuncSetAttribute");
  Operation operation;
  if (kernel.name.find("wait_at_gate") != std::string::npos) {
    operation = gate(*static_cast<overlap::GateArguments*>(args[0]));
  } else if (kernel.name.find("hold_stream") != std::string::npos) {
    operation.work_us = static_cast<double>(*static_cast<std::uint64_t*>(args[0])) / 1000;
  } else if (kernel.name.find("occupy_sm") != std::string::npos) {
    operation = occupier(*static_cast<overlap::OccupierArguments*>(args[0]), gridDim.x, sharedMem);
  } else if (kernel.name.find("map_elements") != std::string::npos) {
    operation = elementwise(*static_cast<overlap::ElementCall*>(args[0]),
                            std::size_t{gridDim.x} * blockDim.x);
  } else if (kernel.name.find("overlap") == std::string::npos) {
    operation = users_kernel();
  } else {
    broken("unmodelled", "the kernel " + kernel.name);
  }
  operation.name = kernel.name.c_str();
  operation.blocks = static_cast<int>(gridDim.x);
  device().note_launch(kernel.name);
  device().enqueue(stream, std::move(operation));
  return cudaSuccess;
}

// NOLINTBEGIN(bugprone-reserved-identifier): these are nvcc's names
VIRTUAL_GPU_API void** __cudaRegisterFatBinary(void* /*image*/) {
  static void* module = nullptr;
  return &module;
}
VIRTUAL_GPU_API void __cudaRegisterFatBinaryEnd(void** /*module*/) {}
VIRTUAL_GPU_API void __cudaUnregisterFatBinary(void** /*module*/) {}
VIRTUAL_GPU_API char __cudaInitModule(void** /*module*/) { return 1; }
VIRTUAL_GPU_API void __cudaRegisterFunction(void** /*module*/, const char* address, char* /*code*/,
                                            const char* name) {
  kernels()[address].name = name;
}

// What <<< >>> becomes.
VIRTUAL_GPU_API unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block,
                                                     std::size_t shared_bytes,
                                                     cudaStream_t stream) {
  pushed = {grid, block, shared_bytes, stream};
  return 0;
}
VIRTUAL_GPU_API cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block,
                                                       std::size_t* shared_bytes,
                                                       cudaStream_t* stream) {
  std::tie(*grid, *block, *shared_bytes, *stream) =
      std::tie(pushed.grid, pushed.block, pushed.shared_bytes, pushed.stream);
  return cudaSuccess;
}
VIRTUAL_GPU_API cudaError_t __cudaGetKernel(const void** kernel, const void* address) {
  *kernel = address;
  return cudaSuccess;
}
VIRTUAL_GPU_API cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block,
                                               void** arguments, std::size_t shared_bytes,
                                               cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}
VIRTUAL_GPU_API cudaError_t cudaGetLastError() { return cudaSuccess; }
// NOLINTEND(bugprone-reserved-identifier)
