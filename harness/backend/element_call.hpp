#pragma once

#include <cstddef>

namespace overlap {

inline constexpr float kLearningRate = 0.125F;

/// One pass over `count` elements. Every pointer is aligned to 16 bytes.
struct ElementCall {
  enum class Kind {
    update,  // to = weights - kLearningRate * from, in fp32
    narrow,  // fp32 to fp16
    widen,   // fp16 to fp32
    copy,    // of bytes
  };
  Kind kind;
  const std::byte* from;
  std::byte* to;
  std::size_t count;
  const std::byte* weights = nullptr;
};

}  // namespace overlap
