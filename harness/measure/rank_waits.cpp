#include "harness/measure/rank_waits.hpp"

#include "harness/base/statistics.hpp"

namespace overlap {
namespace {

using Times = std::vector<double> MessageTimes::*;

/// For each message, the latest end less the latest start.
std::vector<double> spans_us(const std::vector<MessageTimes>& all, Times lengths, Times ends) {
  std::vector<double> spans;
  for (std::size_t i = 0; i < (all.front().*ends).size(); ++i) {
    double begin_us = kNone;
    double end_us = kNone;
    for (const MessageTimes& rank : all) {
      begin_us = std::fmax(begin_us, (rank.*ends)[i] - (rank.*lengths)[i]);
      end_us = std::fmax(end_us, (rank.*ends)[i]);
    }
    spans.push_back(end_us - begin_us);
  }
  return spans;
}

/// The collective that sets the origin can end unevenly too, which adds to the span of a message
/// that starts afresh, but not of one that follows another. So spans of 108, 100 and 100 us, back
/// to back, show an error of 8. One message alone cannot show it, and gives kNone.
double error_of_origin_us(const std::vector<double>& alone_spans_us) {
  if (alone_spans_us.size() < 2) return kNone;
  return std::max(
      0.0, alone_spans_us.front() - median({alone_spans_us.begin() + 1, alone_spans_us.end()}));
}

const MessageTimes& quickest(const std::vector<MessageTimes>& all, Times lengths,
                             std::size_t message) {
  return *std::ranges::min_element(
      all, {}, [&](const MessageTimes& rank) { return (rank.*lengths)[message]; });
}

/// The least of the ranks' times needs no origin, but is short where a rank ends early, as the root
/// of a tree does. The span less its greatest error is never too long either, so the longer counts.
std::vector<double> taken_us(const std::vector<MessageTimes>& all, Times lengths, Times ends,
                             double error_us) {
  const std::vector<double> spans = spans_us(all, lengths, ends);
  std::vector<double> taken;
  for (std::size_t i = 0; i < (all.front().*lengths).size(); ++i) {
    taken.push_back(std::fmax((quickest(all, lengths, i).*lengths)[i],
                              spans.empty() ? kNone : spans[i] - error_us));
  }
  return taken;
}

}  // namespace

void separate_waiting(const std::vector<MessageTimes>& all, Round& round) {
  if (all.front().beside_us.empty()) return;
  const double error_us =
      error_of_origin_us(spans_us(all, &MessageTimes::alone_us, &MessageTimes::alone_end_us));
  const std::vector<double> alone_us =
      taken_us(all, &MessageTimes::alone_us, &MessageTimes::alone_end_us, error_us);
  const std::vector<double> beside_us =
      taken_us(all, &MessageTimes::beside_us, &MessageTimes::beside_end_us, error_us);

  std::vector<double> counted_us;
  std::vector<double> waits_us(all.size());
  for (std::size_t i = 0; i < beside_us.size(); ++i) {
    if (applies(quickest(all, &MessageTimes::beside_us, i).counted_us[i]))
      counted_us.push_back(beside_us[i]);
    for (std::size_t rank = 0; rank < all.size(); ++rank)
      waits_us[rank] += std::max(0.0, all[rank].beside_us[i] - beside_us[i]);
  }
  for (std::size_t rank = 0; rank < round.size(); ++rank) {
    round[rank].last_solo_message_us = mean(alone_us);
    round[rank].last_met_message_us = mean(counted_us);
    round[rank].rank_wait_us = waits_us[rank];
  }
}

}  // namespace overlap
