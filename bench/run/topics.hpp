#pragma once

#include "bench/run/decision.hpp"

namespace overlap {

/// Cases that one paragraph speaks of: a contest or, where nothing can be chosen, a series.
struct Topic {
  Contenders cases;
  Contest contest;  // of a series, that of its fastest case alone

  bool is_choice() const { return contest.contenders.size() > 1; }
  /// The same kernel twice, with nothing beside it.
  bool is_control() const {
    const Case& item = cases.front()->item;
    return !is_choice() && !item.has_collective() && !item.has_load();
  }
};

/// Of the cases that were measured. They point into `summaries`.
std::vector<Topic> topics_in(const std::vector<Summary>& summaries);

}  // namespace overlap
