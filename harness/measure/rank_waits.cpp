#include "harness/measure/rank_waits.hpp"

#include "harness/base/statistics.hpp"

namespace overlap::inline measure {

void separate_waiting(const std::vector<MessageTimes>& all, Round& round) {
  if (all.front().beside_us.empty()) return;
  const auto last_to_reach = [&](std::vector<double> MessageTimes::* times, std::size_t message) {
    return std::ranges::min_element(
        all, {}, [&](const MessageTimes& rank) { return (rank.*times)[message]; });
  };
  std::vector<double> alone_us;
  for (std::size_t i = 0; i < all.front().alone_us.size(); ++i)
    alone_us.push_back(last_to_reach(&MessageTimes::alone_us, i)->alone_us[i]);

  std::vector<double> counted_us;
  std::vector<double> waits_us(all.size());
  for (std::size_t i = 0; i < all.front().beside_us.size(); ++i) {
    const MessageTimes& last = *last_to_reach(&MessageTimes::beside_us, i);
    counted_us.push_back(last.counted_us[i]);
    for (std::size_t rank = 0; rank < all.size(); ++rank)
      waits_us[rank] += all[rank].beside_us[i] - last.beside_us[i];
  }
  for (std::size_t rank = 0; rank < round.size(); ++rank) {
    round[rank].last_solo_message_us = mean(alone_us);
    round[rank].last_met_message_us = mean(counted_us);
    round[rank].rank_wait_us = waits_us[rank];
  }
}

}  // namespace overlap::inline measure
