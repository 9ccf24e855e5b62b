#pragma once

#include <cudnn.h>

#include <string>

#include "harness/cases/data_type.hpp"

// What the stand-ins for batch norm and convolution share.
namespace virtual_gpu {

cudaStream_t stream_of(cudnnHandle_t handle);
overlap::DataType type_of(cudnnDataType_t type);
void require_scratch(const void* memory, std::size_t given, std::size_t needed,
                     const std::string& name);

}  // namespace virtual_gpu
