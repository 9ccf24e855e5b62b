#include "harness/backend/cuda/nccl_library.hpp"

#include <fmt/format.h>

#include "harness/base/errors.hpp"
#include "harness/base/text.hpp"

static_assert(NCCL_VERSION_CODE >= NCCL_VERSION(2, 18, 0),
              "overlap-bench needs NCCL 2.18 or newer");

namespace overlap {

std::string nccl_failure(ncclResult_t status, const char* call) {
  const std::string detail = trim(ncclGetLastError(nullptr));
  return fmt::format("{} failed: {}{}. NCCL_DEBUG=INFO shows more", call,
                     ncclGetErrorString(status), detail.empty() ? "" : ": " + detail);
}

void check_status(ncclResult_t status, const char* call) {
  if (status != ncclSuccess) fail_device(nccl_failure(status, call));
}

int nccl_version() {
  int code = 0;
  OVERLAP_CHECK(ncclGetVersion, &code);
  return code;
}

std::string format_nccl_version(int code) {
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

void require_nccl(int version, const std::string& feature) {
  if (nccl_version() >= version) return;
  throw Unsupported(fmt::format("{} needs NCCL {}, and this is {}", feature,
                                format_nccl_version(version), format_nccl_version(nccl_version())));
}

}  // namespace overlap
