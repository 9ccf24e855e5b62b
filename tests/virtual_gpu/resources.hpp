#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "harness/cases/data_type.hpp"

// Memory and handles. Whatever is still held when the process exits is a leak.
namespace virtual_gpu {

/// Device addresses are never mapped and never reused, so the host cannot read through one, and a
/// stale one is always caught.
void* allocate_device(std::size_t size);
void free_device(void* address);
std::size_t allocated_bytes();
/// What stands behind `size` bytes at a device address, which must lie in one live allocation.
std::span<std::byte> device_bytes(const void* address, std::size_t size, const std::string& user);

std::vector<float> read_floats(const void* address, std::size_t count, overlap::DataType type);
void write_floats(void* address, const std::vector<float>& values, overlap::DataType type);

void* allocate_pinned(std::size_t size);
void free_pinned(void* address);
/// Whether the range starts in pinned memory, in which case it must also end there.
bool is_pinned(const void* address, std::size_t size);

/// Handles are likewise never reused.
void* create_handle(const std::string& kind);
void require_handle(const void* handle, const std::string& kind);
void destroy_handle(const void* handle, const std::string& kind);

}  // namespace virtual_gpu
