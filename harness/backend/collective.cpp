#include "harness/backend/collective.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

namespace overlap {
namespace {

constexpr Bytes kAlignmentShare = 16;  // of each rank

}  // namespace

Collective::Collective(Backend& backend, const Case& item, Peers peers, int rank, int ranks)
    : item_(item),
      peers_(peers),
      all_ranks_(static_cast<std::size_t>(ranks)),
      place_(static_cast<std::size_t>(peers.place_of(rank))),
      group_size_(static_cast<std::size_t>(peers.size(ranks))),
      own_(item.dtype, contribution(static_cast<std::size_t>(rank))) {
  const Receives receives = traits_of(item.collective).receives;
  const std::vector<int> senders = peers.group_of(rank, ranks);
  std::vector<float> sum(Pattern::kPeriod);
  for (std::size_t sender = 0; sender < group_size_; ++sender) {
    const std::vector<float> values = contribution(static_cast<std::size_t>(senders[sender]));
    std::ranges::transform(sum, values, sum.begin(), std::plus());
    const bool is_received =
        receives == Receives::each_rank ||
        (receives == Receives::previous_rank && (sender + 1) % group_size_ == place_);
    if (is_received) expected_.emplace_back(item.dtype, values);
  }
  if (receives == Receives::sum) expected_.emplace_back(item.dtype, sum);
  send_ = backend.allocate_for_collective(item, item.total);
  receive_ = backend.allocate_for_collective(item, item.total);
  own_.fill(*send_);
  if (backend.traits().aligns_ranks)
    for_alignment_ = backend.allocate(2 * all_ranks_ * kAlignmentShare);
}

std::optional<CollectiveCall> Collective::alignment(const Case& item) const {
  if (!for_alignment_) return std::nullopt;
  // The case's own kind where that will do, since NCCL_ALGO may allow no other.
  const bool own = item.has_collective() && !is_point_to_point(item.collective);
  return CollectiveCall{own ? item.collective : CollectiveKind::all_reduce,
                        DataType::fp32,
                        item.progress,
                        for_alignment_->data(),
                        for_alignment_->data() + all_ranks_ * kAlignmentShare,
                        kAlignmentShare / sizeof(float),
                        item.communicator()};
}

std::vector<float> Collective::contribution(std::size_t rank) const {
  constexpr std::size_t kLargestExact = 256;  // in bf16
  const std::size_t choices = std::max<std::size_t>(1, kLargestExact / all_ranks_) + 1;
  // Past 256 ranks, they take turns to contribute.
  const std::size_t turns = (all_ranks_ + kLargestExact - 1) / kLargestExact;
  std::mt19937 engine(static_cast<std::uint32_t>(rank));
  std::vector<float> values(Pattern::kPeriod);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = i % turns == rank % turns ? static_cast<float>(engine() % choices) : 0;
  }
  return values;
}

CollectiveCall Collective::call_for(const Message& message, const Case& item, bool in_place) const {
  const CollectiveTraits& traits = traits_of(item_.collective);
  const Bytes share = traits.has_shares ? message.bytes / group_size_ : message.bytes;
  CollectiveCall call{.kind = item_.collective,
                      .type = item_.dtype,
                      .progress = item.progress,
                      .send = (in_place ? receive_ : send_)->data() + message.offset,
                      .receive = receive_->data() + message.offset,
                      .count = share / element_bytes(item_.dtype),
                      .communicator = item.communicator(peers_),
                      .path = item.path,
                      .in_place = in_place};
  if (in_place && traits.scatters)
    call.receive += place_ * share;
  else if (in_place && traits.has_shares)
    call.send += place_ * share;
  return call;
}

void Collective::poison_output(bool in_place) {
  in_place ? own_.fill(*receive_) : receive_->poison();
}

std::string Collective::find_error(const Message& message, bool in_place) const {
  const Bytes width = element_bytes(item_.dtype);
  const bool whole = !traits_of(item_.collective).has_shares;
  const bool scatters = traits_of(item_.collective).scatters;
  const std::size_t start = message.offset / width;
  const std::size_t count = message.bytes / width / (whole ? 1 : group_size_);
  const std::size_t own_share = start + (scatters ? place_ * count : 0);
  for (std::size_t part = 0; part < expected_.size(); ++part) {
    const std::size_t first = (in_place ? own_share : start) + part * count;
    const std::size_t phase = in_place ? first : own_share;
    if (const auto wrong = expected_[part].first_difference(*receive_, first, count, phase)) {
      return fmt::format(
          "{} left {} at element {}, where {} is right", name_of(item_.collective),
          read_element(*receive_, item_.dtype, static_cast<std::int64_t>(first + *wrong)),
          first + *wrong, expected_[part].at(static_cast<std::int64_t>(phase + *wrong)));
    }
  }
  return "";
}

}  // namespace overlap
