#pragma once

#include <functional>
#include <map>
#include <vector>

namespace overlap {

/// The items that share a key, in order of first appearance.
template <typename Item, typename Key>
std::vector<std::vector<Item>> group_by(const std::vector<Item>& items, Key key) {
  std::vector<std::vector<Item>> groups;
  std::map<std::decay_t<std::invoke_result_t<Key, const Item&>>, std::size_t> places;
  for (const Item& item : items) {
    const auto [place, is_new] = places.emplace(std::invoke(key, item), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(item);
  }
  return groups;
}

}  // namespace overlap
