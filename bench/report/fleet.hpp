// Many folders of the same work: the hosts of a fleet, or the nights of one host.
#pragma once

#include <optional>
#include <set>
#include "bench/report/shown_folder.hpp"

namespace overlap::inline report {

/// One folder against the others, over the cases that it shares with them.
struct Member {
  const ShownFolder* folder;
  double relative_time = kNone;  // over the typical folder's: the geometric mean of its cases
  std::size_t shared_cases = 0;
  /// The ranks and names of the cases in which it stands apart. Empty unless it is an outlier.
  std::set<std::pair<int, std::string>> apart = {};
  double apart_by = kNone;  // the same ratio, over those cases
};

/// In the order given. They point into `folders`.
std::vector<Member> compare_members(const std::vector<ShownFolder>& folders);

/// A lasting change between the nights of one host.
struct Step {
  std::size_t first;  // the position of the first night after it
  double ratio;       // the time after over the time before
};

/// `nights` are relative times, in order of date.
std::optional<Step> find_step(const std::vector<double>& nights);

}  // namespace overlap::inline report
