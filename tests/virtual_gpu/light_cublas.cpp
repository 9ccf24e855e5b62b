// cuBLASLt's descriptors, and nothing else. The real library takes a tenth of a second to load in
// every process, which was a third of the tests' time.

#include <cublasLt.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <vector>

namespace {

using Attributes = std::map<int, std::vector<std::byte>>;

cublasStatus_t set(void* descriptor, int attribute, const void* value, std::size_t size) {
  const auto* const bytes = static_cast<const std::byte*>(value);
  (*static_cast<Attributes*>(descriptor))[attribute].assign(bytes, bytes + size);
  return CUBLAS_STATUS_SUCCESS;
}

/// One that was never set is 0, which is the default of all those that are read.
cublasStatus_t get(void* descriptor, int attribute, void* value, std::size_t size) {
  std::vector<std::byte>& held = (*static_cast<Attributes*>(descriptor))[attribute];
  if (held.empty()) held.resize(size);
  if (held.size() != size) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(value, held.data(), size);
  return CUBLAS_STATUS_SUCCESS;
}

template <typename Descriptor>
cublasStatus_t create(Descriptor* descriptor) {
  *descriptor = reinterpret_cast<Descriptor>(new Attributes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t destroy(void* descriptor) {
  delete static_cast<Attributes*>(descriptor);
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

std::size_t cublasLtGetVersion() { return CUBLAS_VERSION; }

const char* cublasLtGetStatusName(cublasStatus_t /*status*/) { return "a status of cuBLASLt"; }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* made, cublasComputeType_t math,
                                        cudaDataType_t /*scale*/) {
  create(made);
  return set(*made, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, &math, sizeof math);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* made, cudaDataType type,
                                          std::uint64_t rows, std::uint64_t columns,
                                          std::int64_t stride) {
  create(made);
  set(*made, CUBLASLT_MATRIX_LAYOUT_TYPE, &type, sizeof type);
  set(*made, CUBLASLT_MATRIX_LAYOUT_ROWS, &rows, sizeof rows);
  set(*made, CUBLASLT_MATRIX_LAYOUT_COLS, &columns, sizeof columns);
  return set(*made, CUBLASLT_MATRIX_LAYOUT_LD, &stride, sizeof stride);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* made) {
  return create(made);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t made) { return destroy(made); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t made) { return destroy(made); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t made) {
  return destroy(made);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t of,
                                              cublasLtMatmulDescAttributes_t name,
                                              const void* value, std::size_t size) {
  return set(of, name, value, size);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t of,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    const void* value, std::size_t size) {
  return set(of, name, value, size);
}

cublasStatus_t cublasLtMatmulDescGetAttribute(cublasLtMatmulDesc_t of,
                                              cublasLtMatmulDescAttributes_t name, void* value,
                                              std::size_t size, std::size_t* /*written*/) {
  return get(of, name, value, size);
}

cublasStatus_t cublasLtMatrixLayoutGetAttribute(cublasLtMatrixLayout_t of,
                                                cublasLtMatrixLayoutAttribute_t name, void* value,
                                                std::size_t size, std::size_t* /*written*/) {
  return get(of, name, value, size);
}

cublasStatus_t cublasLtMatmulPreferenceGetAttribute(cublasLtMatmulPreference_t of,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    void* value, std::size_t size,
                                                    std::size_t* /*written*/) {
  return get(of, name, value, size);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
