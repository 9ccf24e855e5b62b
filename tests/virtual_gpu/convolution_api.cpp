#include <cudnn.h>

#include <array>

#include "tests/virtual_gpu/cudnn_handles.hpp"
#include "tests/virtual_gpu/device.hpp"
#include "tests/virtual_gpu/real_library.hpp"
#include "tests/virtual_gpu/resources.hpp"
#include "tests/virtual_gpu/scenario.hpp"

using namespace virtual_gpu;
using overlap::DataType;

namespace {

using TensorHandle = cudnnTensorDescriptor_t;
using FilterHandle = cudnnFilterDescriptor_t;
using OperationHandle = cudnnConvolutionDescriptor_t;

constexpr std::size_t kDataWorkspace = 4096;
constexpr std::size_t kFilterWorkspace = 8192;

struct Grid {
  DataType type = DataType::fp32;
  std::array<int, 4> shape{};
  std::array<int, 4> strides{};

  std::size_t elements() const {
    return static_cast<std::size_t>(shape[0]) *
           static_cast<std::size_t>(shape[1] * shape[2] * shape[3]);
  }
  std::size_t index(int n, int c, int h, int w) const {
    const int index = n * strides[0] + c * strides[1] + h * strides[2] + w * strides[3];
    return static_cast<std::size_t>(index);
  }
  std::array<int, 4> position(std::size_t count) const {
    const int i = static_cast<int>(count);
    return {i / (shape[1] * shape[2] * shape[3]), i / (shape[2] * shape[3]) % shape[1],
            i / shape[3] % shape[2], i % shape[3]};
  }
};

Grid grid_of(TensorHandle descriptor) {
  Grid grid;
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  int rank = 0;
  REAL(cudnnGetTensorNdDescriptor)(descriptor, 4, &type, &rank, grid.shape.data(),
                                   grid.strides.data());
  grid.type = type_of(type);
  return grid;
}

Grid grid_of(FilterHandle descriptor) {
  Grid grid;
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
  auto& [k, c, r, s] = grid.shape;
  REAL(cudnnGetFilter4dDescriptor)(descriptor, &type, &format, &k, &c, &r, &s);
  grid.type = type_of(type);
  grid.strides = format == CUDNN_TENSOR_NCHW ? std::array{c * r * s, r * s, s, 1}
                                             : std::array{c * r * s, 1, s * c, c};
  return grid;
}

struct Convolution {
  Convolution(TensorHandle input, FilterHandle filters, OperationHandle operation,
              TensorHandle output)
      : x(grid_of(input)), w(grid_of(filters)), y(grid_of(output)) {
    std::array<int, 2> dilations{};
    cudnnConvolutionMode_t mode = CUDNN_CONVOLUTION;
    cudnnDataType_t type = CUDNN_DATA_FLOAT;
    REAL(cudnnGetConvolution2dDescriptor)(operation, &pad_h, &pad_w, &step_h, &step_w,
                                          dilations.data(), &dilations[1], &mode, &type);
    cudnnMathType_t math = CUDNN_FMA_MATH;
    REAL(cudnnGetConvolutionMathType)(operation, &math);
    is_tf32 = x.type == DataType::fp32 && math != CUDNN_FMA_MATH;
    if (mode != CUDNN_CROSS_CORRELATION) broken("unmodelled", "a flipped filter");
    const std::array fitting = {x.shape[0], w.shape[0],
                                (x.shape[2] + 2 * pad_h - w.shape[2]) / step_h + 1,
                                (x.shape[3] + 2 * pad_w - w.shape[3]) / step_w + 1};
    if (y.shape != fitting || x.shape[1] != w.shape[1])
      broken("matrix-shape", "the convolution's tensors do not fit");
  }

  /// Each term of the forward sum, as indices into x, w and y.
  void for_each_term(
      const std::function<void(std::size_t, std::size_t, std::size_t)>& visit) const {
    const std::size_t taps = w.elements() / static_cast<std::size_t>(w.shape[0]);
    for (std::size_t term = 0; term < y.elements() * taps; ++term) {
      const auto [n, k, p, q] = y.position(term / taps);
      const auto [unused, c, r, s] = w.position(term % taps);
      const int row = p * step_h + r - pad_h;
      const int column = q * step_w + s - pad_w;
      if (row >= 0 && row < x.shape[2] && column >= 0 && column < x.shape[3])
        visit(x.index(n, c, row, column), w.index(k, c, r, s), y.index(n, k, p, q));
    }
  }

  Grid x, w, y;
  int pad_h = 0, pad_w = 0, step_h = 0, step_w = 0;
  bool is_tf32 = false;
};

void launch(cudnnHandle_t handle, const Convolution& conv, bool to_data, const void* given,
            const void* dy, void* result) {
  const auto run = [=](double /*begin_us*/, double /*end_us*/) {
    const Grid& other = to_data ? conv.w : conv.x;
    const Grid& wanted = to_data ? conv.x : conv.w;
    for (const auto& [grid, data] : {std::pair(other, given), {conv.y, dy}, {wanted, result}}) {
      device_bytes(data, grid.elements() * element_bytes(grid.type), "a convolution");
    }
    if (!computes(conv.y.elements() * conv.w.elements())) return;
    const std::vector<float> factors = read_floats(given, other.elements(), other.type);
    const std::vector<float> gradients = read_floats(dy, conv.y.elements(), conv.y.type);
    std::vector<float> sums(wanted.elements());
    conv.for_each_term([&](std::size_t x, std::size_t w, std::size_t y) {
      sums[to_data ? x : w] += gradients[y] * factors[to_data ? w : x];
    });
    if (struck() && scenario().wrong == (to_data ? "dx" : "dw")) sums.back() += 1;
    write_floats(result, sums, wanted.type);
  };
  const char* const name = conv.is_tf32 ? "virtual_grad_tf32"
                           : to_data    ? "virtual_dgrad"
                                        : "virtual_wgrad";
  device().note_launch(name + (" of " + std::to_string(conv.w.elements())));
  device().enqueue(stream_of(handle), {.kind = Operation::Kind::kernel,
                                       .work_us = scenario().call_us / 2,
                                       .sms = 1,
                                       .on_end = run,
                                       .name = name});
}

/// The first choice cannot run, and the second understates its workspace.
template <typename Choice>
cudnnStatus_t rank_algorithms(const char* function, int* count, Choice* choices) {
  if (should_fail(function)) return CUDNN_STATUS_INTERNAL_ERROR;
  choices[0] = choices[1] = {};
  choices[0].status = CUDNN_STATUS_NOT_SUPPORTED;
  *count = should_refuse(function) ? 1 : 2;
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace

VIRTUAL_GPU_API cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(
    cudnnHandle_t /*handle*/, FilterHandle /*w*/, TensorHandle /*dy*/,
    OperationHandle /*operation*/, TensorHandle /*dx*/, int /*wanted*/, int* returnedAlgoCount,
    cudnnConvolutionBwdDataAlgoPerf_t* perfResults) {
  return rank_algorithms(__func__, returnedAlgoCount, perfResults);
}

VIRTUAL_GPU_API cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(
    cudnnHandle_t /*handle*/, TensorHandle /*x*/, TensorHandle /*dy*/,
    OperationHandle /*operation*/, FilterHandle /*dw*/, int /*wanted*/, int* returnedAlgoCount,
    cudnnConvolutionBwdFilterAlgoPerf_t* perfResults) {
  return rank_algorithms(__func__, returnedAlgoCount, perfResults);
}

VIRTUAL_GPU_API cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(
    cudnnHandle_t /*handle*/, FilterHandle /*w*/, TensorHandle /*dy*/,
    OperationHandle /*operation*/, TensorHandle /*dx*/, cudnnConvolutionBwdDataAlgo_t /*algorithm*/,
    size_t* sizeInBytes) {
  *sizeInBytes =
      kDataWorkspace + static_cast<std::size_t>(scenario().workspace_mib) * overlap::kMiB;
  return CUDNN_STATUS_SUCCESS;
}

VIRTUAL_GPU_API cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(
    cudnnHandle_t /*handle*/, TensorHandle /*x*/, TensorHandle /*dy*/,
    OperationHandle /*operation*/, FilterHandle /*dw*/,
    cudnnConvolutionBwdFilterAlgo_t /*algorithm*/, size_t* sizeInBytes) {
  *sizeInBytes = kFilterWorkspace;
  return CUDNN_STATUS_SUCCESS;
}

VIRTUAL_GPU_API cudnnStatus_t cudnnConvolutionBackwardData(
    cudnnHandle_t handle, const void* /*alpha*/, FilterHandle wDesc, const void* w,
    TensorHandle dyDesc, const void* dy, OperationHandle convDesc,
    cudnnConvolutionBwdDataAlgo_t /*algorithm*/, void* workSpace, size_t workSpaceSizeInBytes,
    const void* /*beta*/, TensorHandle dxDesc, void* dx) {
  if (should_fail(__func__)) return CUDNN_STATUS_EXECUTION_FAILED;
  require_scratch(workSpace, workSpaceSizeInBytes, kDataWorkspace, "workspace");
  launch(handle, {dxDesc, wDesc, convDesc, dyDesc}, true, w, dy, dx);
  return CUDNN_STATUS_SUCCESS;
}

VIRTUAL_GPU_API cudnnStatus_t cudnnConvolutionBackwardFilter(
    cudnnHandle_t handle, const void* /*alpha*/, TensorHandle xDesc, const void* x,
    TensorHandle dyDesc, const void* dy, OperationHandle convDesc,
    cudnnConvolutionBwdFilterAlgo_t /*algorithm*/, void* workSpace, size_t workSpaceSizeInBytes,
    const void* /*beta*/, FilterHandle dwDesc, void* dw) {
  if (should_fail(__func__)) return CUDNN_STATUS_EXECUTION_FAILED;
  require_scratch(workSpace, workSpaceSizeInBytes, kFilterWorkspace, "workspace");
  launch(handle, {xDesc, dwDesc, convDesc, dyDesc}, false, x, dy, dw);
  return CUDNN_STATUS_SUCCESS;
}
