#include "harness/ranks/core_shares.hpp"

#include <algorithm>

namespace overlap {

std::vector<Cores> share_cores(const std::vector<Cores>& choices) {
  std::vector<Cores> shares;
  for (auto choice = choices.begin(); choice != choices.end(); ++choice) {
    const auto rivals = std::ranges::count(choices, *choice);
    const auto turn = std::count(choices.begin(), choice, *choice);
    // Equal shares, with any remainder left idle: the slowest rank sets every time.
    const auto each = std::max<std::ptrdiff_t>(1, std::ssize(*choice) / rivals);
    const auto first = choice->begin() + (turn * each % std::ssize(*choice));
    shares.emplace_back(first, first + each);
  }
  return shares;
}

}  // namespace overlap
