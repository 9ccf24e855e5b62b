#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

namespace overlap {

/// Keeps the order of equals. GCC 12's std::stable_sort is a deprecation warning under Clang.
template <typename Item, typename Key>
void sort_by(std::vector<Item>& items, Key key) {
  std::vector<std::size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t i) { return std::pair(std::invoke(key, items[i]), i); });
  std::vector<Item> sorted;
  sorted.reserve(items.size());
  for (const std::size_t i : order) sorted.push_back(std::move(items[i]));
  items = std::move(sorted);
}

}  // namespace overlap
