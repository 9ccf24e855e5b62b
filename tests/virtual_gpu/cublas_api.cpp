#include <cublasLt.h>

#include "tests/virtual_gpu/device.hpp"
#include "tests/virtual_gpu/real_library.hpp"
#include "tests/virtual_gpu/resources.hpp"
#include "tests/virtual_gpu/scenario.hpp"

using namespace virtual_gpu;
using overlap::DataType;

namespace {

/// Column-major, cuBLASLt's default.
struct Matrix {
  explicit Matrix(cublasLtMatrixLayout_t layout) {
    const auto read = [&](cublasLtMatrixLayoutAttribute_t attribute, auto& into) {
      std::size_t written = 0;
      if (REAL(cublasLtMatrixLayoutGetAttribute)(layout, attribute, &into, sizeof into, &written) !=
          CUBLAS_STATUS_SUCCESS) {
        broken("stale-handle", "not a matrix layout");
      }
    };
    cudaDataType element = CUDA_R_32F;
    read(CUBLASLT_MATRIX_LAYOUT_TYPE, element);
    read(CUBLASLT_MATRIX_LAYOUT_ROWS, rows);
    read(CUBLASLT_MATRIX_LAYOUT_COLS, columns);
    read(CUBLASLT_MATRIX_LAYOUT_LD, stride);
    type = element == CUDA_R_32F   ? DataType::fp32
           : element == CUDA_R_16F ? DataType::fp16
                                   : DataType::bf16;
    if (stride < rows) broken("matrix-shape", "the leading dimension is less than the rows");
  }

  std::size_t elements() const { return stride * (columns - 1) + rows; }

  DataType type = DataType::fp32;
  std::size_t rows = 0, columns = 0, stride = 0;
};

void multiply(const Matrix& a, const void* a_data, const Matrix& b, const void* b_data,
              const Matrix& d, void* d_data) {
  const std::vector<float> left = read_floats(a_data, a.elements(), a.type);
  const std::vector<float> right = read_floats(b_data, b.elements(), b.type);
  std::vector<float> product(d.elements());
  for (std::size_t column = 0; column < d.columns; ++column) {
    for (std::size_t inner = 0; inner < a.columns; ++inner) {
      const float factor = right[column * b.stride + inner];
      for (std::size_t row = 0; row < d.rows; ++row) {
        product[column * d.stride + row] += left[inner * a.stride + row] * factor;
      }
    }
  }
  if (struck() && scenario().wrong == "gemm") product.back() += 1;
  write_floats(d_data, product, d.type);
}

}  // namespace

VIRTUAL_GPU_API cublasStatus_t cublasLtCreate(cublasLtHandle_t* lightHandle) {
  if (should_fail(__func__)) return CUBLAS_STATUS_NOT_INITIALIZED;
  device().require_no_closed_gate("allocation-behind-gate", __func__);
  *lightHandle = static_cast<cublasLtHandle_t>(create_handle("cuBLASLt handle"));
  return CUBLAS_STATUS_SUCCESS;
}

VIRTUAL_GPU_API cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle) {
  destroy_handle(lightHandle, "cuBLASLt handle");
  return CUBLAS_STATUS_SUCCESS;
}

/// Its algorithm uses all the workspace that the preference allows.
VIRTUAL_GPU_API cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc, cublasLtMatrixLayout_t /*a*/,
    cublasLtMatrixLayout_t /*b*/, cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t /*d*/,
    cublasLtMatmulPreference_t preference, int /*wanted*/,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int* returnAlgoCount) {
  if (should_fail(__func__)) return CUBLAS_STATUS_INTERNAL_ERROR;
  require_handle(lightHandle, "cuBLASLt handle");
  *returnAlgoCount = should_refuse(__func__) ? 0 : 1;
  cublasLtMatmulHeuristicResult_t& result = heuristicResultsArray[0] = {};
  std::size_t written = 0;
  const cublasStatus_t status = REAL(cublasLtMatmulPreferenceGetAttribute)(
      preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &result.workspaceSize,
      sizeof result.workspaceSize, &written);
  result.algo.data[0] = result.workspaceSize;
  std::int32_t target = 0;
  REAL(cublasLtMatmulDescGetAttribute)(operationDesc, CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, &target,
                                       sizeof target, &written);
  result.algo.data[1] =
      static_cast<std::uint64_t>(target > 0 && !should_refuse("carve-out") ? target : kSms);
  return status;
}

VIRTUAL_GPU_API cublasStatus_t cublasLtMatmul(
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t /*operation*/, const void* alpha,
    const void* A, cublasLtMatrixLayout_t Adesc, const void* B, cublasLtMatrixLayout_t Bdesc,
    const void* beta, const void* /*c*/, cublasLtMatrixLayout_t /*c_layout*/, void* D,
    cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t* algo, void* workspace,
    size_t workspaceSizeInBytes, cudaStream_t stream) {
  if (should_fail(__func__)) return CUBLAS_STATUS_EXECUTION_FAILED;
  require_handle(lightHandle, "cuBLASLt handle");
  const Matrix a(Adesc);
  const Matrix b(Bdesc);
  const Matrix d(Ddesc);
  if (a.columns != b.rows || d.rows != a.rows || d.columns != b.columns)
    broken("matrix-shape", "the matrices do not fit");
  if (*static_cast<const float*>(alpha) != 1 || *static_cast<const float*>(beta) != 0)
    broken("unmodelled", "alpha or beta");
  if (workspaceSizeInBytes < algo->data[0])
    broken("short-workspace", "less than the algorithm needs");
  if (reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0)
    broken("alignment", "the workspace needs 256 bytes");

  device().note_launch("GEMM " + std::to_string(d.rows) + "x" + std::to_string(d.columns) + "x" +
                       std::to_string(a.columns) + " of type " +
                       std::to_string(static_cast<int>(d.type)));
  device().enqueue(
      stream, {.kind = Operation::Kind::kernel,
               .work_us = scenario().call_us,
               .sms = 1,
               .on_end =
                   [=](double /*begin_us*/, double /*end_us*/) {
                     device_bytes(workspace, workspaceSizeInBytes, "GEMM's workspace");
                     for (const auto& [matrix, data] : {std::pair(a, A), {b, B}, {d, D}}) {
                       device_bytes(data, matrix.elements() * element_bytes(matrix.type), "GEMM");
                     }
                     if (computes(d.elements() * a.columns)) multiply(a, A, b, B, d, D);
                   },
               .name = "virtual_gemm",
               .blocks = static_cast<int>(algo->data[1])});
  return CUBLAS_STATUS_SUCCESS;
}
