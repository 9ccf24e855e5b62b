#pragma once

#include <vector>

#include "harness/core/case.hpp"

namespace overlap {

/// One collective's part of the `total` bytes. `bytes` is the size as nccl-tests counts it: the
/// larger of a rank's input and output.
struct Message {
  Bytes offset = 0;
  Bytes bytes = 0;

  bool operator==(const Message&) const = default;
};

/// Cuts `total` into messages of `size`; the last may be shorter. Except for all-reduce, each
/// rank's share is rounded down to 16 bytes, as in nccl-tests, and empty messages are left out.
std::vector<Message> cut_messages(CollectiveKind kind, Bytes size, Bytes total, int ranks);

/// Bus bandwidth over algorithm bandwidth.
double bus_factor(CollectiveKind kind, int ranks);

}  // namespace overlap
