#include "bench/trace/analysis/replica.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "bench/trace/events/kernel_names.hpp"
#include "harness/base/errors.hpp"

namespace overlap {
namespace {

/// What the trace shows of one call of an operator.
struct TracedCall {
  std::vector<Extents> shapes, strides;
  std::vector<std::string> types;
  std::string values;
  std::string names;  // of its kernels, and of the operators that launched them

  Extents shape(std::size_t input) const {
    return input < shapes.size() ? shapes[input] : Extents{};
  }

  /// Nsight records no types, but kernels are named after them.
  std::optional<DataType> type(std::size_t input) const {
    if (input < types.size()) return element_type(types[input]).value_or(ElementType{0}).dtype;
    if (mentions(names, {"bf16", "bfloat16"})) return DataType::bf16;
    return mentions(names, {"half", "f16", "fp16", "h884", "h1688"}) ? DataType::fp16
                                                                     : DataType::fp32;
  }

  /// cuDNN also runs NHWC kernels on NCHW tensors, between transposes.
  const char* layout(std::size_t input) const {
    const bool has_strides = input < strides.size() && strides[input].size() == 4;
    const bool last =
        has_strides ? strides[input][1] == 1 && strides[input][3] > 1
                    : mentions(names, {"nhwc", "channelslast"}) && !mentions(names, {"nchwtonhwc"});
    return last ? "nhwc" : "nchw";
  }

  std::string precision(DataType of) const {
    return of == DataType::fp32 && mentions(names, {"tf32", "s1688", "s161616"}) ? "tf32"
                                                                                 : name_of(of);
  }
};

/// Nothing for a shape that our kernels refuse.
std::optional<Replica> made(const std::string& text, bool is_same_work,
                            const char* difference) try {
  return Replica{parse_compute(text), is_same_work, difference};
} catch (const InputError&) {
  return std::nullopt;
}

std::optional<Replica> batch_norm(const TracedCall& call, std::size_t input) {
  Extents shape = call.shape(input);
  const auto type = call.type(input);
  if (shape.size() < 2 || shape.size() > 4 || !type) return std::nullopt;
  shape.resize(4, 1);
  const bool is_native = mentions(call.names, {"nativebatchnorm"});
  return made(
      fmt::format("bn-bwd:{}:{}:{}", fmt::join(shape, "x"), call.layout(input), name_of(*type)),
      true,
      is_native ? "the job's batch norm is PyTorch's own, and this is cuDNN's, which may stall "
                  "where that does not"
                : "");
}

/// Traces seldom give the stride, but only one gives that output under our padding.
std::int64_t stride_between(const Extents& in, const Extents& weight, const Extents& out) {
  constexpr std::int64_t kMostStride = 32;
  for (std::int64_t stride = 1; stride <= kMostStride; ++stride) {
    const auto fits = [&](std::size_t at) {
      return (in[at] + weight[at] / 2 * 2 - weight[at]) / stride + 1 == out[at];
    };
    if (fits(2) && fits(3)) return stride;
  }
  return 0;
}

std::optional<Replica> convolution(const TracedCall& call, std::size_t input) {
  const Extents in = call.shape(input);
  const Extents out = call.shape(1 - input);
  const Extents weight = call.shape(2);
  const auto type = call.type(input);
  if (in.size() != 4 || out.size() != 4 || weight.size() != 4 || !type) return std::nullopt;
  // The last input says which gradients are wanted; an earlier True marks a transposed convolution.
  const std::size_t mask = call.values.rfind('[');
  const bool is_transposed = call.values.find("\"True\"") != std::string::npos;
  if (weight[0] != out[1] || weight[1] != in[1] || is_transposed) return std::nullopt;
  const std::string wanted = mask == std::string::npos ? "" : call.values.substr(mask);
  const bool is_half =
      wanted.starts_with("[False") || wanted.starts_with("[True, False") ||
      mentions(call.names, {"backwardinput"}) != mentions(call.names, {"backwardweight"});
  return made(fmt::format("conv-bwd:{}:{}x{}x{}:{}:{}:{}", fmt::join(in, "x"), weight[0], weight[2],
                          weight[3], stride_between(in, weight, out), call.layout(input),
                          call.precision(*type)),
              !is_half, is_half ? "the job works out one of its two gradients" : "");
}

std::optional<Replica> product(const TracedCall& call, std::size_t input) {
  const Extents left = call.shape(input);
  const Extents right = call.shape(input + 1);
  const auto type = call.type(input);
  const std::size_t rank = left.size();
  if (rank < 2 || rank > 3 || right.size() != rank || left.back() != right[rank - 2] || !type)
    return std::nullopt;
  const auto rows = tensor_bytes(Extents(left.begin(), left.end() - 1), 1);
  return made(fmt::format("gemm:{}x{}x{}:{}", rows.value_or(0), right.back(), left.back(),
                          call.precision(*type)),
              rank == 2,
              rank == 3 ? "the job's is a batch of products, and this is one tall one" : "");
}

struct Replayable {
  std::string_view name;
  std::optional<Replica> (*replicate)(const TracedCall&, std::size_t);
  std::size_t input;  // the place of the layer's input, or of the left matrix
};

constexpr Replayable kReplayable[] = {{"aten::cudnn_batch_norm_backward", batch_norm, 0},
                                      {"aten::miopen_batch_norm_backward", batch_norm, 0},
                                      {"aten::native_batch_norm_backward", batch_norm, 1},
                                      {"aten::batch_norm_backward", batch_norm, 1},
                                      {"aten::convolution_backward", convolution, 1},
                                      {"aten::cudnn_convolution_backward", convolution, 0},
                                      {"aten::mm", product, 0},
                                      {"aten::addmm", product, 1},
                                      {"aten::bmm", product, 0},
                                      {"aten::baddbmm", product, 1}};

const Replayable* find_replayable(const std::string& name) {
  const auto* const found = std::ranges::find(kReplayable, name, &Replayable::name);
  return found == std::end(kReplayable) ? nullptr : found;
}

TracedCall call_of(const GpuTrace& trace, const Operator& op,
                   const std::vector<const Kernel*>& kernels) {
  TracedCall call{input_shapes(trace.texts[op.shapes]), input_shapes(trace.texts[op.strides]),
                  input_types(trace.texts[op.types]), trace.texts[op.values], trace.texts[op.name]};
  for (const Kernel* const kernel : kernels) {
    call.names += trace.texts[kernel->name];
    if (const Operator* const inner = trace.operator_at(kernel->op))
      call.names += trace.texts[inner->name];
  }
  return call;
}

}  // namespace

const Operator* replayable_operator(const GpuTrace& trace, const Kernel& kernel) {
  const Operator* op = trace.operator_at(kernel.op);
  while (op != nullptr && find_replayable(trace.texts[op->name]) == nullptr)
    op = trace.operator_at(op->parent);
  return op;
}

std::optional<Replica> replica_of(const GpuTrace& trace, const Operator& op,
                                  const std::vector<const Kernel*>& kernels) {
  const Replayable* const kind = find_replayable(trace.texts[op.name]);
  return kind == nullptr ? std::nullopt : kind->replicate(call_of(trace, op, kernels), kind->input);
}

std::optional<Replica> memory_bound_replica(const GpuTrace& trace, const Operator& op,
                                            const Kernel& kernel) {
  const TracedCall call = call_of(trace, op, {&kernel});
  // These are bound by arithmetic, or touch only a part of their largest input.
  if (mentions(trace.texts[op.name] + function_name(trace.texts[kernel.name]),
               {"gemm", "matmul", "scaledmm", "convolution", "attention", "attn", "flash",
                "embedding", "index", "gather", "scatter", "sort"}))
    return std::nullopt;
  Bytes largest = 0;
  for (std::size_t i = 0; i < call.shapes.size(); ++i) {
    if (!call.shapes[i].empty())
      largest = std::max(largest, tensor_bytes(call.shapes[i],
                                               element_bytes(call.type(i).value_or(DataType::fp32)))
                                      .value_or(0));
  }
  return made(fmt::format("update:{}", largest / element_bytes(DataType::fp32)), false,
              "an elementwise kernel over tensors of the same size stands in for it");
}

}  // namespace overlap
