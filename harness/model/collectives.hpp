#pragma once

#include <vector>

#include "harness/model/case.hpp"

namespace overlap::inline model {

/// One collective's part of the `total` bytes. `bytes` is the size as nccl-tests counts it: the
/// larger of a rank's input and output.
struct Message {
  Bytes offset = 0;
  Bytes bytes = 0;

  bool operator==(const Message&) const = default;
};

/// Whether a message is made of a share for each rank.
inline bool has_shares(CollectiveKind kind) {
  return kind != CollectiveKind::all_reduce && kind != CollectiveKind::send_recv;
}

/// Whether it is made of sends and receives, for which NCCL has one kernel and no algorithms.
inline bool is_point_to_point(CollectiveKind kind) {
  return kind == CollectiveKind::all_to_all || kind == CollectiveKind::send_recv;
}

/// Cuts `total` into messages of `size`; the last may be shorter. Each
/// rank's share, where there is one, is rounded down to 16 bytes, as in nccl-tests, and empty
/// messages are left out.
std::vector<Message> cut_messages(CollectiveKind kind, Bytes size, Bytes total, int ranks);

/// Bus bandwidth over algorithm bandwidth.
double bus_factor(CollectiveKind kind, int ranks);

}  // namespace overlap::inline model
