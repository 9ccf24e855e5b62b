#include "bench/run/topics.hpp"

#include <algorithm>
#include "harness/base/group_by.hpp"

namespace overlap {

std::vector<Topic> topics_in(const std::vector<Summary>& summaries) {
  const auto topic_name = [](const Contest& contest) {
    const Case& first = contest.contenders.front()->item;
    return contest.contenders.size() > 1 ? case_name(first) : series_name(first);
  };
  std::vector<Topic> topics;
  for (const std::vector<Contest>& contests : group_by(contests_in(summaries), topic_name)) {
    Contenders cases;
    for (const Contest& each : contests)
      std::ranges::copy(each.contenders, std::back_inserter(cases));
    topics.push_back({cases, std::ranges::min(contests, {}, [](const Contest& each) {
                        return each.best()[&Figures::overlap_us].median;
                      })});
  }
  return topics;
}

}  // namespace overlap
