#include "harness/model/collectives.hpp"

#include <algorithm>

namespace overlap::inline model {

std::vector<Message> cut_messages(CollectiveKind kind, Bytes size, Bytes total, int ranks) {
  std::vector<Message> messages;
  if (kind == CollectiveKind::none) return messages;
  const Bytes granule = has_shares(kind) ? 16 * static_cast<Bytes>(ranks) : 1;
  Bytes offset = 0;
  for (Bytes start = 0; start < total; start += size) {
    const Bytes bytes = std::min(size, total - start) / granule * granule;
    if (bytes > 0) messages.push_back({offset, bytes});
    offset += bytes;
  }
  return messages;
}

double bus_factor(CollectiveKind kind, int ranks) {
  if (kind == CollectiveKind::send_recv) return 1;
  const double remote_share = (ranks - 1.0) / ranks;
  return kind == CollectiveKind::all_reduce ? 2 * remote_share : remote_share;
}

}  // namespace overlap::inline model
