#include "tests/virtual_gpu/resources.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <map>

#include "tests/virtual_gpu/scenario.hpp"

namespace virtual_gpu {
namespace {

using Address = std::uintptr_t;
using Allocations = std::map<Address, std::span<std::byte>>;

struct Resources {
  Allocations device;
  Allocations pinned;
  std::map<const void*, std::string> handles;
  Address next = Address{1} << 60U;

  ~Resources() {
    if (!device.empty() || !pinned.empty()) broken("leak", "memory is still allocated at exit");
    if (!handles.empty())
      broken("leak", "a " + handles.begin()->second + " is still alive at exit");
  }
};

Resources& resources() {
  static Resources all;
  return all;
}

void* fresh_address(std::size_t size) {
  constexpr std::size_t kAlignment = 256;  // cudaMalloc's
  const Address address = resources().next;
  resources().next += (size / kAlignment + 2) * kAlignment;
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Pages that cost nothing until they are touched.
std::span<std::byte> map_pages(std::size_t size) {
  void* const pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) broken("scenario", "the host cannot back this allocation");
  return {static_cast<std::byte*>(pages), size};
}

void release(Allocations& allocations, void* address) {
  const auto found = allocations.extract(reinterpret_cast<Address>(address));
  if (!found) broken("freed-memory", "freeing what is not allocated");
  munmap(found.mapped().data(), found.mapped().size());
}

/// From the address to the end of its allocation; empty outside any.
std::span<std::byte> rest_of(const Allocations& allocations, const void* pointer) {
  const auto address = reinterpret_cast<Address>(pointer);
  const auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return {};
  const auto& [start, bytes] = *std::prev(after);
  return bytes.subspan(std::min(address - start, bytes.size()));
}

}  // namespace

void* allocate_device(std::size_t size) {
  void* const address = fresh_address(size);
  resources().device[reinterpret_cast<Address>(address)] = map_pages(size);
  return address;
}

void free_device(void* address) { release(resources().device, address); }

std::size_t allocated_bytes() {
  std::size_t all = 0;
  for (const auto& [address, bytes] : resources().device) all += bytes.size();
  return all;
}

std::span<std::byte> device_bytes(const void* address, std::size_t size, const std::string& user) {
  const std::span<std::byte> rest = rest_of(resources().device, address);
  if (rest.empty())
    broken("freed-memory", user + " uses memory that is freed, or not the device's");
  if (rest.size() < size) broken("out-of-bounds", user + " runs past the end of its allocation");
  return rest.first(size);
}

std::vector<float> read_floats(const void* address, std::size_t count, overlap::DataType type) {
  return decode(type, device_bytes(address, count * element_bytes(type), "a kernel"));
}

void write_floats(void* address, const std::vector<float>& values, overlap::DataType type) {
  const std::vector<std::byte> bytes = encode(type, values);
  std::ranges::copy(bytes, device_bytes(address, bytes.size(), "a kernel").begin());
}

void* allocate_pinned(std::size_t size) {
  const std::span<std::byte> pages = map_pages(size);
  madvise(pages.data(), size, MADV_HUGEPAGE);  // all of it is about to be cleared
  resources().pinned[reinterpret_cast<Address>(pages.data())] = pages;
  return pages.data();
}

void free_pinned(void* address) { release(resources().pinned, address); }

bool is_pinned(const void* address, std::size_t size) {
  const std::span<std::byte> rest = rest_of(resources().pinned, address);
  if (!rest.empty() && rest.size() < size)
    broken("out-of-bounds", "a copy runs past its pinned memory");
  return !rest.empty();
}

void* create_handle(const std::string& kind) {
  void* const handle = fresh_address(0);
  resources().handles[handle] = kind;
  return handle;
}

void require_handle(const void* handle, const std::string& kind) {
  const auto found = resources().handles.find(handle);
  if (found == resources().handles.end() || found->second != kind) {
    broken("stale-handle", "not a live " + kind);
  }
}

void destroy_handle(const void* handle, const std::string& kind) {
  require_handle(handle, kind);
  resources().handles.erase(handle);
}

}  // namespace virtual_gpu
