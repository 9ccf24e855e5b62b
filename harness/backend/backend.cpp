#include "harness/backend/backend.hpp"

#include <fmt/format.h>

namespace overlap {

void require_memory(const Backend& backend, Bytes needed) {
  const Bytes available = backend.traits().memory_bytes;
  if (needed > available) {
    throw Unsupported(fmt::format("its buffers need about {} MiB, and a rank has {} MiB",
                                  needed / kMiB, available / kMiB));
  }
}

}  // namespace overlap
