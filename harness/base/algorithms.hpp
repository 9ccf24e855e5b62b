#pragma once

#include <algorithm>
#include <functional>
#include <map>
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

/// The times that any of the intervals holds, as intervals that are in order and apart.
template <typename Interval, typename Time>
std::vector<Interval> union_of(std::vector<Interval> intervals, Time Interval::* begin,
                               Time Interval::* end) {
  std::ranges::sort(intervals, {}, begin);
  std::vector<Interval> merged;
  for (const Interval& each : intervals) {
    if (merged.empty() || each.*begin > merged.back().*end) merged.push_back(each);
    merged.back().*end = std::max(merged.back().*end, each.*end);
  }
  return merged;
}

}  // namespace overlap
