#pragma once

#include "harness/backend/element_call.hpp"

namespace overlap {

/// Each thread takes this many elements.
constexpr std::size_t elements_per_thread(ElementCall::Kind kind) {
  return kind == ElementCall::Kind::copy ? 16 : 4;
}

/// For cudaLaunchKernel, with an ElementCall as its argument.
const void* elementwise_kernel();

}  // namespace overlap
