#pragma once

#include <string_view>

namespace virtual_gpu {

enum class Registration { none, registered, window };

/// Of the buffer that holds this address, with that communicator.
Registration registration_of(const void* communicator, const void* address);
void require_nothing_registered(const void* communicator);

int nccl_version();
/// For a function that the scenario's NCCL would not export.
void require_version(std::string_view function, int since);

}  // namespace virtual_gpu
