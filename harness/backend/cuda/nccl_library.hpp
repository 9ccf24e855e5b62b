#pragma once

#include <dlfcn.h>
#include <nccl.h>

#include <string>

#include "harness/backend/cuda/cuda_check.hpp"

// What depends on which NCCL was loaded, since one program serves every version from 2.18 on.
namespace overlap {

void check_status(ncclResult_t status, const char* call);

/// As NCCL_VERSION spells it.
int nccl_version();
std::string format_nccl_version(int code);

/// Throws Unsupported.
void require_nccl(int version, const std::string& feature);

/// A function that old versions lack, and that is therefore not linked. Check the version first.
template <typename... Arguments>
ncclResult_t call_newer(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<ncclResult_t (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name));
  if (function == nullptr) return ncclInvalidUsage;
  const LibraryCall inside(name);
  return function(arguments...);
}

/// What NCCL says of a failure.
std::string nccl_failure(ncclResult_t status, const char* call);

}  // namespace overlap
