#pragma once

#include <compare>
#include <vector>

namespace overlap {

/// How a collective divides the ranks into groups: `count` in each, `stride` apart. Of six ranks,
/// {3, 1} joins 0-2 and 3-5, and {2, 3} joins 0 with 3, 1 with 4, and 2 with 5.
struct Peers {
  int count = 0;  // 0: all ranks are one group
  int stride = 1;

  bool are_all() const { return count == 0; }
  int size(int ranks) const { return are_all() ? ranks : count; }
  /// The rank's number within its group.
  int place_of(int rank) const { return are_all() ? rank : rank / stride % count; }
  /// In order, with the rank itself.
  std::vector<int> group_of(int rank, int ranks) const {
    std::vector<int> members;
    for (int place = 0; place < size(ranks); ++place)
      members.push_back(rank + (place - place_of(rank)) * stride);
    return members;
  }

  auto operator<=>(const Peers&) const = default;
};

}  // namespace overlap
