#include <cublasLt.h>

#include <cuda_fp8.h>
#include <bit>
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
    type = element == CUDA_R_32F       ? DataType::fp32
           : element == CUDA_R_16F     ? DataType::fp16
           : element == CUDA_R_8F_E4M3 ? DataType::fp8
                                       : DataType::bf16;
    if (stride < rows) broken("matrix-shape", "the leading dimension is less than the rows");
  }

  std::size_t elements() const { return stride * (columns - 1) + rows; }

  DataType type = DataType::fp32;
  std::size_t rows = 0, columns = 0, stride = 0;
};

struct Product {
  explicit Product(cublasLtMatmulDesc_t operation) {
    std::size_t written = 0;
    REAL(cublasLtMatmulDescGetAttribute)(operation, CUBLASLT_MATMUL_DESC_TRANSA, &transposes_a,
                                         sizeof transposes_a, &written);
    REAL(cublasLtMatmulDescGetAttribute)(operation, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, &math,
                                         sizeof math, &written);
  }
  bool is_tf32() const { return math == CUBLAS_COMPUTE_32F_FAST_TF32; }

  std::int32_t transposes_a = CUBLAS_OP_N;
  std::int32_t math = CUBLAS_COMPUTE_32F;
};

/// fp8 is read with NVIDIA's conversion, and not with ours. TF32 cuts bits off, the worst it may
/// do.
std::vector<float> read_input(const Product& product, const Matrix& matrix, const void* data) {
  std::vector<float> values;
  if (matrix.type == DataType::fp8) {
    for (const std::byte bits : device_bytes(data, matrix.elements(), "GEMM"))
      values.push_back(static_cast<float>(std::bit_cast<__nv_fp8_e4m3>(bits)));
    return values;
  }
  values = read_floats(data, matrix.elements(), matrix.type);
  for (float& value : values) {
    if (product.is_tf32())
      value = std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & ~0x1FFFU);
  }
  return values;
}

void multiply(const Product& how, const Matrix& a, const void* a_data, const Matrix& b,
              const void* b_data, const Matrix& d, void* d_data) {
  const std::vector<float> left = read_input(how, a, a_data);
  const std::vector<float> right = read_input(how, b, b_data);
  std::vector<float> product(d.elements());
  for (std::size_t column = 0; column < d.columns; ++column) {
    for (std::size_t inner = 0; inner < b.rows; ++inner) {
      const float factor = right[column * b.stride + inner];
      for (std::size_t row = 0; row < d.rows; ++row) {
        const std::size_t at =
            how.transposes_a != 0 ? row * a.stride + inner : inner * a.stride + row;
        product[column * d.stride + row] += left[at] * factor;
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
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc, const void* alpha,
    const void* A, cublasLtMatrixLayout_t Adesc, const void* B, cublasLtMatrixLayout_t Bdesc,
    const void* beta, const void* /*c*/, cublasLtMatrixLayout_t /*c_layout*/, void* D,
    cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t* algo, void* workspace,
    size_t workspaceSizeInBytes, cudaStream_t stream) {
  if (should_fail(__func__)) return CUBLAS_STATUS_EXECUTION_FAILED;
  require_handle(lightHandle, "cuBLASLt handle");
  const Matrix a(Adesc);
  const Matrix b(Bdesc);
  const Matrix d(Ddesc);
  const Product how(computeDesc);
  const std::pair shape =
      how.transposes_a != 0 ? std::pair(a.columns, a.rows) : std::pair(a.rows, a.columns);
  if (shape != std::pair(d.rows, b.rows) || d.columns != b.columns)
    broken("matrix-shape", "the matrices do not fit");
  const bool is_fp8 = a.type == DataType::fp8;
  if (is_fp8 && (how.transposes_a == 0 || a.stride % 16 != 0 || b.stride % 16 != 0))
    broken("fp8-layout", "A must be transposed, and columns must be multiples of 16 bytes");
  if (*static_cast<const float*>(alpha) != 1 || *static_cast<const float*>(beta) != 0)
    broken("unmodelled", "alpha or beta");
  if (workspaceSizeInBytes < algo->data[0])
    broken("short-workspace", "less than the algorithm needs");
  if (reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0)
    broken("alignment", "the workspace needs 256 bytes");

  device().note_launch("GEMM " + std::to_string(d.rows) + "x" + std::to_string(d.columns) + "x" +
                       std::to_string(b.rows) + " of type " +
                       std::to_string(static_cast<int>(d.type)));
  const double flops = 2 * static_cast<double>(d.rows * d.columns) * static_cast<double>(b.rows);
  device().enqueue(
      stream, {.kind = Operation::Kind::kernel,
               .work_us = scenario().call_us +
                          (scenario().tflops > 0 ? flops / (1e6 * scenario().tflops) : 0),
               .sms = 1,
               .on_end =
                   [=](double /*begin_us*/, double /*end_us*/) {
                     device_bytes(workspace, workspaceSizeInBytes, "GEMM's workspace");
                     for (const auto& [matrix, data] : {std::pair(a, A), {b, B}, {d, D}}) {
                       device_bytes(data, matrix.elements() * element_bytes(matrix.type), "GEMM");
                     }
                     if (computes(d.elements() * b.rows)) multiply(how, a, A, b, B, d, D);
                   },
               .name = is_fp8          ? "virtual_gemm_fp8"
                       : how.is_tf32() ? "virtual_gemm_tf32"
                                       : "virtual_gemm",
               .blocks = static_cast<int>(algo->data[1])});
  return CUBLAS_STATUS_SUCCESS;
}
