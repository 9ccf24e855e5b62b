#include <cudnn.h>

#include <array>

#include "tests/virtual_gpu/batch_norm_math.hpp"
#include "tests/virtual_gpu/cudnn_handles.hpp"
#include "tests/virtual_gpu/device.hpp"
#include "tests/virtual_gpu/real_library.hpp"
#include "tests/virtual_gpu/resources.hpp"
#include "tests/virtual_gpu/scenario.hpp"

using namespace virtual_gpu;
using overlap::DataType;

namespace {

using TensorHandle = cudnnTensorDescriptor_t;

// All different, so that using one size for another shows.
constexpr std::size_t kForwardWorkspace = 1024;
constexpr std::size_t kBackwardWorkspace = 2048;
constexpr std::size_t kReserveSpace = 512;

std::map<cudnnHandle_t, cudaStream_t> streams;

/// What the forward pass that wrote some saved statistics was given.
using Setup = std::tuple<Tensor, cudnnBatchNormMode_t, cudnnBatchNormOps_t, double, const void*>;
std::map<const void*, Setup> forward_passes;

Tensor tensor_of(TensorHandle descriptor) {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  std::array<int, 4> shape{};
  std::array<int, 4> strides{};
  int rank = 0;
  if (REAL(cudnnGetTensorNdDescriptor)(descriptor, 4, &type, &rank, shape.data(), strides.data()) !=
      CUDNN_STATUS_SUCCESS) {
    broken("stale-handle", "not a tensor descriptor");
  }
  std::size_t elements = 1;
  for (const int extent : shape) elements *= static_cast<std::size_t>(extent);
  return {type_of(type), elements, static_cast<std::size_t>(shape[1]),
          static_cast<std::size_t>(strides[1])};
}

bool is_persistent(cudnnBatchNormMode_t mode, const Tensor& tensor) {
  return mode == CUDNN_BATCHNORM_SPATIAL_PERSISTENT && tensor.channel_stride == 1;
}

cudnnStatus_t admit(const char* function, cudnnHandle_t handle, cudnnBatchNormMode_t mode,
                    cudnnBatchNormOps_t operations, TensorHandle x,
                    cudnnActivationDescriptor_t activation) {
  if (should_fail(function)) return CUDNN_STATUS_EXECUTION_FAILED;
  require_handle(handle, "cuDNN handle");
  const bool fused = operations != CUDNN_BATCHNORM_OPS_BN;
  if (fused && activation == nullptr) return CUDNN_STATUS_BAD_PARAM;
  const bool refused = should_refuse(function) || (fused && !is_persistent(mode, tensor_of(x)));
  return refused ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS;
}

void launch(cudnnHandle_t handle, const std::string& name, bool cooperative,
            TensorHandle per_channel, const BatchNormCall& call,
            void (*compute)(const BatchNormCall&)) {
  const Tensor& tensor = call.tensor;
  const Tensor channels = tensor_of(per_channel);
  if (channels.type != DataType::fp32 || channels.elements != tensor.channels) {
    broken("matrix-shape", "scale and bias must be fp32, 1xCx1x1");
  }
  const auto run = [=](double /*begin_us*/, double /*end_us*/) {
    for (const void* data : std::array<const void*, 4>{call.x, call.y, call.dy, call.dx}) {
      if (data != nullptr)
        device_bytes(data, call.tensor.elements * element_bytes(call.tensor.type), name);
    }
    if (computes(call.tensor.elements)) compute(call);
  };
  device().note_launch(name + " of " + std::to_string(tensor.elements) + " elements, stride " +
                       std::to_string(tensor.channel_stride));
  device().enqueue(streams[handle],
                   {.kind = cooperative ? Operation::Kind::cooperative : Operation::Kind::kernel,
                    .work_us = scenario().call_us,
                    .sms = cooperative ? kSms : 1,
                    .on_end = run,
                    .name = cooperative ? "virtual_semiPersist" : "virtual_bn"});
}

}  // namespace

cudaStream_t virtual_gpu::stream_of(cudnnHandle_t handle) {
  require_handle(handle, "cuDNN handle");
  return streams[handle];
}

DataType virtual_gpu::type_of(cudnnDataType_t type) {
  return type == CUDNN_DATA_FLOAT  ? DataType::fp32
         : type == CUDNN_DATA_HALF ? DataType::fp16
                                   : DataType::bf16;
}

void virtual_gpu::require_scratch(const void* memory, std::size_t given, std::size_t needed,
                                  const std::string& name) {
  if (given < needed) broken("short-workspace", "the " + name + " is less than its query gave");
  device_bytes(memory, given, name);
}

VIRTUAL_GPU_API cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  if (should_fail(__func__)) return CUDNN_STATUS_NOT_INITIALIZED;
  device().require_no_closed_gate("allocation-behind-gate", __func__);
  *handle = static_cast<cudnnHandle_t>(create_handle("cuDNN handle"));
  return CUDNN_STATUS_SUCCESS;
}

VIRTUAL_GPU_API cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  destroy_handle(handle, "cuDNN handle");
  return CUDNN_STATUS_SUCCESS;
}

VIRTUAL_GPU_API cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
  if (should_fail(__func__)) return CUDNN_STATUS_BAD_PARAM;
  require_handle(handle, "cuDNN handle");
  streams[handle] = streamId;
  return CUDNN_STATUS_SUCCESS;
}

VIRTUAL_GPU_API cudnnStatus_t cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t bnOps, TensorHandle xDesc,
    TensorHandle /*z*/, TensorHandle /*y*/, TensorHandle /*per_channel*/,
    cudnnActivationDescriptor_t activationDesc, size_t* sizeInBytes) {
  *sizeInBytes = kForwardWorkspace;
  return admit(__func__, handle, mode, bnOps, xDesc, activationDesc);
}

VIRTUAL_GPU_API cudnnStatus_t cudnnGetBatchNormalizationBackwardExWorkspaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t bnOps, TensorHandle xDesc,
    TensorHandle /*y*/, TensorHandle /*dy*/, TensorHandle /*dz*/, TensorHandle /*dx*/,
    TensorHandle /*per_channel*/, cudnnActivationDescriptor_t activationDesc, size_t* sizeInBytes) {
  *sizeInBytes = kBackwardWorkspace;
  return admit(__func__, handle, mode, bnOps, xDesc, activationDesc);
}

VIRTUAL_GPU_API cudnnStatus_t cudnnGetBatchNormalizationTrainingExReserveSpaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t bnOps,
    cudnnActivationDescriptor_t activationDesc, TensorHandle xDesc, size_t* sizeInBytes) {
  *sizeInBytes = kReserveSpace;
  return admit(__func__, handle, mode, bnOps, xDesc, activationDesc);
}

VIRTUAL_GPU_API cudnnStatus_t cudnnBatchNormalizationForwardTrainingEx(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t bnOps,
    const void* /*alpha*/, const void* /*beta*/, TensorHandle xDesc, const void* xData,
    TensorHandle /*z_layout*/, const void* /*z*/, TensorHandle /*y_layout*/, void* yData,
    TensorHandle bnScaleBiasMeanVarDesc, const void* bnScale, const void* bnBias,
    double /*average_factor*/, void* /*running_mean*/, void* /*running_variance*/, double epsilon,
    void* resultSaveMean, void* resultSaveInvVariance, cudnnActivationDescriptor_t activationDesc,
    void* workspace, size_t workSpaceSizeInBytes, void* reserveSpace,
    size_t reserveSpaceSizeInBytes) {
  const cudnnStatus_t status = admit(__func__, handle, mode, bnOps, xDesc, activationDesc);
  if (status != CUDNN_STATUS_SUCCESS) return status;
  require_scratch(workspace, workSpaceSizeInBytes, kForwardWorkspace, "workspace");
  require_scratch(reserveSpace, reserveSpaceSizeInBytes, kReserveSpace, "reserve space");
  const Tensor tensor = tensor_of(xDesc);
  forward_passes[resultSaveMean] = {tensor, mode, bnOps, epsilon, reserveSpace};
  launch(handle, "batch-norm forward", is_persistent(mode, tensor), bnScaleBiasMeanVarDesc,
         {.tensor = tensor,
          .relu = bnOps != CUDNN_BATCHNORM_OPS_BN,
          .epsilon = epsilon,
          .x = xData,
          .scale = bnScale,
          .bias = bnBias,
          .y = yData,
          .mean = resultSaveMean,
          .inverse_deviation = resultSaveInvVariance},
         run_forward);
  return status;
}

VIRTUAL_GPU_API cudnnStatus_t cudnnBatchNormalizationBackwardEx(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t bnOps,
    const void* /*alpha*/, const void* betaDataDiff, const void* /*parameter_alpha*/,
    const void* betaParamDiff, TensorHandle xDesc, const void* xData, TensorHandle /*y_layout*/,
    const void* yData, TensorHandle /*dy_layout*/, const void* dyData, TensorHandle /*dz_layout*/,
    void* /*dz*/, TensorHandle /*dx_layout*/, void* dxData, TensorHandle dBnScaleBiasDesc,
    const void* bnScaleData, const void* bnBiasData, void* dBnScaleData, void* dBnBiasData,
    double epsilon, const void* savedMean, const void* savedInvVariance,
    cudnnActivationDescriptor_t activationDesc, void* workSpace, size_t workSpaceSizeInBytes,
    void* reserveSpace, size_t reserveSpaceSizeInBytes) {
  const cudnnStatus_t status = admit(__func__, handle, mode, bnOps, xDesc, activationDesc);
  if (status != CUDNN_STATUS_SUCCESS) return status;
  const bool relu = bnOps != CUDNN_BATCHNORM_OPS_BN;
  if (relu && (yData == nullptr || bnBiasData == nullptr)) return CUDNN_STATUS_BAD_PARAM;
  if (*static_cast<const float*>(betaDataDiff) != 0 ||
      *static_cast<const float*>(betaParamDiff) != 0)
    broken("unmodelled", "beta");
  require_scratch(workSpace, workSpaceSizeInBytes, kBackwardWorkspace, "workspace");
  require_scratch(reserveSpace, reserveSpaceSizeInBytes, kReserveSpace, "reserve space");
  const Tensor tensor = tensor_of(xDesc);
  if (forward_passes[savedMean] != Setup{tensor, mode, bnOps, epsilon, reserveSpace}) {
    broken(
        "no-forward-pass",
        "backward needs the statistics and reserve space of a forward pass with the same settings");
  }
  launch(handle, "batch-norm backward", is_persistent(mode, tensor), dBnScaleBiasDesc,
         {.tensor = tensor,
          .relu = relu,
          .x = xData,
          .dy = dyData,
          .scale = bnScaleData,
          .y = const_cast<void*>(yData),
          .dx = dxData,
          .dscale = dBnScaleData,
          .dbias = dBnBiasData,
          .mean = const_cast<void*>(savedMean),
          .inverse_deviation = const_cast<void*>(savedInvVariance)},
         run_backward);
  return status;
}
