#pragma once

#include <string>

// NCCL's log, as far as it goes to NCCL_DEBUG_FILE. The lines are worded as in NCCL 2.28.
namespace virtual_gpu {

void nccl_info(const std::string& subsystem, const std::string& text);
void nccl_warn(const std::string& text);

}  // namespace virtual_gpu
