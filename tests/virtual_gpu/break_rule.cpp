// Makes one mistake, named by its argument, so that a test can see the virtual GPU catch it.
// "nothing" makes the same calls correctly, and must pass.

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <mpi.h>
#include <nccl.h>

#include <array>
#include <string>

#include "harness/backend/cuda/gate_kernel.hpp"
#include "harness/backend/cuda/nccl_communicator.hpp"
#include "kernels/loads/cuda/occupier_kernel.hpp"

namespace {

std::string mistake;
cudaStream_t stream = nullptr;
char* memory = nullptr;
constexpr std::size_t kBytes = 65536;
constexpr float kOne = 1;
constexpr float kZero = 0;

bool makes(const char* name) { return mistake == name; }

void launch_occupier(std::size_t shared_bytes) {
  overlap::OccupierArguments arguments{reinterpret_cast<overlap::SmHold*>(memory), 1000};
  void* pointers[] = {&arguments};
  cudaLaunchKernel(overlap::occupier_kernel(), dim3(1), dim3(1), pointers, shared_bytes, stream);
}

void use_gate() {
  void* pinned = nullptr;
  cudaHostAlloc(&pinned, sizeof(overlap::GateFlags), cudaHostAllocMapped);
  if (!makes("first-launch")) launch_occupier(makes("shared-memory") ? kBytes : 0);
  overlap::GateArguments arguments{static_cast<overlap::GateFlags*>(pinned), 1000};
  void* pointers[] = {&arguments};
  cudaLaunchKernel(overlap::gate_kernel(), dim3(1), dim3(1), pointers, 0, stream);
  for (int i = 0; i < (makes("full-queue") ? 2000 : 32); ++i) launch_occupier(0);
  void* late = nullptr;
  if (makes("allocation-behind-gate")) cudaMalloc(&late, 1);
  if (makes("wait-behind-gate")) cudaStreamSynchronize(stream);
  arguments.flags->open = 1;
  cudaStreamSynchronize(stream);
  cudaFreeHost(pinned);
}

void use_events() {
  cudaEvent_t event = nullptr;
  cudaEventCreateWithFlags(&event,
                           makes("untimed-event") ? cudaEventDisableTiming : cudaEventDefault);
  if (makes("unrecorded-event")) cudaStreamWaitEvent(stream, event, 0);
  cudaEventRecord(event, stream);
  if (!makes("unfinished-event")) cudaStreamSynchronize(stream);
  float milliseconds = 0;
  cudaEventElapsedTime(&milliseconds, event, event);
  if (!makes("leak:event")) cudaEventDestroy(event);
  if (makes("stale-handle")) cudaEventRecord(event, stream);
}

void use_memory() {
  void* buffer = nullptr;
  cudaMalloc(&buffer, 100);
  cudaMemsetAsync(buffer, 0, makes("out-of-bounds") ? 101 : 100, stream);
  if (!makes("leak:memory")) {
    cudaStreamSynchronize(stream);
    cudaFree(buffer);
  }
  if (makes("freed-memory")) cudaMemsetAsync(buffer, 0, 1, stream);
  cudaStreamSynchronize(stream);
}

void use_cudnn() {
  cudnnHandle_t handle = nullptr;
  cudnnCreate(&handle);
  if (!makes("no-stream")) cudnnSetStream(handle, stream);
  cudnnTensorDescriptor_t data = nullptr;
  cudnnTensorDescriptor_t channels = nullptr;
  cudnnCreateTensorDescriptor(&data);
  cudnnCreateTensorDescriptor(&channels);
  constexpr auto kMode = CUDNN_BATCHNORM_SPATIAL;
  constexpr auto kOps = CUDNN_BATCHNORM_OPS_BN;
  cudnnSetTensor4dDescriptor(data, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 2, 2, 2);
  cudnnDeriveBNTensorDescriptor(channels, data, kMode);
  char* const m = memory;
  if (!makes("no-forward-pass")) {
    cudnnBatchNormalizationForwardTrainingEx(handle, kMode, kOps, &kOne, &kZero, data, m, nullptr,
                                             nullptr, data, m, channels, m, m, 1, nullptr, nullptr,
                                             1e-5, m, m, nullptr, m, kBytes, m, kBytes);
  }
  std::size_t workspace = 0;
  cudnnGetBatchNormalizationBackwardExWorkspaceSize(handle, kMode, kOps, data, data, data, nullptr,
                                                    data, channels, nullptr, &workspace);
  if (makes("short-workspace:cudnn")) --workspace;
  cudnnBatchNormalizationBackwardEx(handle, kMode, kOps, &kOne, &kZero, &kOne, &kZero, data, m,
                                    nullptr, nullptr, data, m, nullptr, nullptr, data, m, channels,
                                    m, nullptr, m, m, 1e-5, m, m, nullptr, m, workspace, m, kBytes);
  cudaStreamSynchronize(stream);
  cudnnDestroy(handle);
}

void use_cublas() {
  cublasLtHandle_t handle = nullptr;
  cublasLtMatrixLayout_t layout = nullptr;
  cublasLtMatmulPreference_t preference = nullptr;
  cublasLtCreate(&handle);
  cublasLtMatrixLayoutCreate(&layout, makes("fp8-layout") ? CUDA_R_8F_E4M3 : CUDA_R_32F, 4, 4,
                             makes("matrix-shape") ? 3 : 4);
  cublasLtMatmulPreferenceCreate(&preference);
  const std::size_t workspace = 1024;
  cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                       &workspace, sizeof workspace);
  cublasLtMatmulHeuristicResult_t choice{};
  int found = 0;
  cublasLtMatmulAlgoGetHeuristic(handle, nullptr, layout, layout, layout, layout, preference, 1,
                                 &choice, &found);
  cublasLtMatmul(handle, nullptr, &kOne, memory, layout, memory, layout, &kZero, memory, layout,
                 memory, layout, &choice.algo, memory + (makes("alignment") ? 16 : 0),
                 workspace - (makes("short-workspace:cublas") ? 1 : 0), stream);
  cudaStreamSynchronize(stream);
  cublasLtDestroy(handle);
}

void use_graph() {
  cudaStream_t other = nullptr;
  cudaStreamCreateWithPriority(&other, cudaStreamNonBlocking, -1);
  cudaEvent_t edge = nullptr;
  cudaEvent_t stamp = nullptr;
  cudaEventCreateWithFlags(&edge, cudaEventDisableTiming);
  cudaEventCreateWithFlags(&stamp, cudaEventDefault);
  cudaStreamBeginCapture(stream, makes("capture:global") ? cudaStreamCaptureModeGlobal
                                                         : cudaStreamCaptureModeThreadLocal);
  cudaEventRecordWithFlags(stamp, stream, makes("capture:stamp") ? 0 : cudaEventRecordExternal);
  if (makes("capture:external-wait")) cudaStreamWaitEvent(stream, stamp, 0);
  cudaEventRecord(edge, stream);
  cudaStreamWaitEvent(other, edge, 0);
  if (makes("capture:wait")) cudaStreamSynchronize(stream);
  cudaEventRecord(edge, other);
  if (!makes("capture:unjoined")) cudaStreamWaitEvent(stream, edge, 0);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiateWithFlags(
      &executable, graph, makes("capture:priority") ? 0 : cudaGraphInstantiateFlagUseNodePriority);
  cudaGraphLaunch(executable, stream);
  cudaStreamSynchronize(stream);
  float milliseconds = 0;
  cudaEventElapsedTime(&milliseconds, stamp, stamp);
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
  cudaEventDestroy(edge);
  cudaEventDestroy(stamp);
  cudaStreamDestroy(other);
}

void use_registration(ncclComm_t comm, int rank) {
  constexpr std::size_t kBytesForNvls = 16 * kBytes;
  using overlap::call_newer;
  void* buffer = nullptr;
  void* handle = nullptr;
  call_newer("ncclMemAlloc", &buffer, kBytesForNvls);
  call_newer("ncclCommRegister", comm, makes("registration:memory") ? memory : buffer, kBytes,
             &handle);
  const bool waits_first = rank == 1 && makes("hosts-meet");
  if (waits_first) MPI_Barrier(MPI_COMM_WORLD);
  ncclAllReduce(buffer, buffer, kBytesForNvls / sizeof(float), ncclFloat32, ncclSum, comm, stream);
  if (!waits_first) MPI_Barrier(MPI_COMM_WORLD);
  cudaStreamSynchronize(stream);
  if (makes("registration:communicator")) ncclCommDestroy(comm);
  if (!makes("registration:free")) call_newer("ncclCommDeregister", comm, handle);
  call_newer("ncclMemFree", buffer);
}

void use_nccl(int rank, int ranks) {
  ncclUniqueId id{};
  if (rank == 0) ncclGetUniqueId(&id);
  if (!makes("unique-id")) MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
  ncclComm_t comm = nullptr;
  ncclCommInitRank(&comm, ranks, id, rank);
  if (makes("ungrouped-transfer")) ncclSend(memory, 1, ncclFloat32, 1 - rank, comm, stream);
  if (rank == 1 && makes("mismatched-collectives:kind"))
    ncclAllGather(memory, memory + 1024, 4, ncclFloat32, comm, stream);
  if (makes("in-place")) ncclAllGather(memory + 4, memory, 4, ncclFloat32, comm, stream);
  use_registration(comm, rank);
  ncclAllReduce(memory, memory, rank == 1 && makes("mismatched-collectives:count") ? 5 : 4,
                rank == 1 && makes("mismatched-collectives:type") ? ncclFloat16 : ncclFloat32,
                ncclSum, comm, stream);
  cudaStreamSynchronize(stream);
  ncclCommDestroy(comm);
}

}  // namespace

int main(int argc, char** argv) {
  mistake = argc > 1 ? argv[1] : "";
  int rank = 0;
  int ranks = 0;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (!makes("no-device")) cudaSetDevice(makes("duplicate-device") ? 0 : rank);
  cudaStreamCreateWithFlags(&stream,
                            makes("blocking-stream") ? cudaStreamDefault : cudaStreamNonBlocking);
  cudaMalloc(reinterpret_cast<void**>(&memory), kBytes);
  use_gate();
  use_events();
  use_memory();
  use_graph();
  use_cudnn();
  use_cublas();
  use_nccl(rank, ranks);
  cudaFree(memory);
  cudaStreamDestroy(stream);
  MPI_Finalize();
}
