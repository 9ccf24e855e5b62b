#include "harness/cases/collectives.hpp"

#include <algorithm>

namespace overlap {

namespace {

constexpr double remote_share(double ranks) { return (ranks - 1) / ranks; }

constexpr CollectiveTraits kCollectives[] = {
    // kind, name, as nccl-tests has it, receives, has shares, scatters, point to point, bus factor
    {CollectiveKind::all_reduce, "all-reduce", "allreduce", Receives::sum, false, false, false,
     [](double ranks) { return 2 * remote_share(ranks); }},
    {CollectiveKind::all_gather, "all-gather", "allgather", Receives::each_rank, true, false, false,
     remote_share},
    {CollectiveKind::reduce_scatter, "reduce-scatter", "reducescatter", Receives::sum, true, true,
     false, remote_share},
    {CollectiveKind::all_to_all, "all-to-all", "alltoall", Receives::each_rank, true, true, true,
     remote_share},
    {CollectiveKind::send_recv, "send-recv", "sendrecv", Receives::previous_rank, false, false,
     true, [](double /*ranks*/) { return 1.0; }},
};
static_assert(std::size(kCollectives) == static_cast<std::size_t>(CollectiveKind::none),
              "a collective has no row");

}  // namespace

const CollectiveTraits& traits_of(CollectiveKind kind) {
  const auto* const found = std::ranges::find(kCollectives, kind, &CollectiveTraits::kind);
  if (found == std::end(kCollectives)) throw std::logic_error("this case has no collective");
  return *found;
}

Names<CollectiveKind> spellings_of(CollectiveKind /*tag*/) {
  Names<CollectiveKind> table{"collective"};
  for (const CollectiveTraits& each : kCollectives)
    table.spellings.insert(table.spellings.end(),
                           {{each.name, each.kind}, {each.nccl_tests_name, each.kind}});
  table.spellings.push_back({"none", CollectiveKind::none});
  return table;
}

std::vector<Message> cut_messages(CollectiveKind kind, Bytes size, Bytes total, int ranks) {
  std::vector<Message> messages;
  if (kind == CollectiveKind::none) return messages;
  const Bytes granule = traits_of(kind).has_shares ? 16 * static_cast<Bytes>(ranks) : 1;
  Bytes offset = 0;
  for (Bytes start = 0; start < total; start += size) {
    const Bytes bytes = std::min(size, total - start) / granule * granule;
    if (bytes > 0) messages.push_back({offset, bytes});
    offset += bytes;
  }
  return messages;
}

double bus_factor(CollectiveKind kind, int ranks) {
  return kind == CollectiveKind::none ? kNone : traits_of(kind).bus_factor(ranks);
}

}  // namespace overlap
