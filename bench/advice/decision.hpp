#pragma once

#include "harness/contest/contest.hpp"

namespace overlap {

/// What the other values of one factor do, with the rest as in the pick.
struct Influence {
  Factor factor;
  Verdict verdict;  // `above` if one is slower, and `tied` if all are known to be close
  const Summary* worst;
  double cost;  // its time over the pick's
};

/// What follows from a contest, for its chosen case.
struct Decision {
  Case advised;                         // the chosen case, without any setting that did nothing
  const Summary* by_default = nullptr;  // null if that was not measured, or only size varies
  Estimate gain_over_default;
  Estimate gain_over_serial;
  Verdict overlap = Verdict::none;  // of that gain
  std::vector<Influence> influences;
  bool any_is_slower = false;
  Factors to_set;  // those that it changes, and its size if that was shown to matter
  /// The best size is the last of the list on the way to DDP's own, which may so be better still.
  bool stops_short_of_ddp = false;
};

Decision decide(const Contest& contest);

/// A sentence for each factor that the back end ignores or a variable overrides.
std::vector<std::string> what_had_no_effect(const Contest& contest);

/// "4 MiB", or "1000 bytes".
std::string bytes_text(Bytes size);

/// "4 MiB", or of a chain, "4 pieces".
std::string size_text(const Case& item);

/// Whether it has a factor other than size.
bool has_settings(const Contest& contest);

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
