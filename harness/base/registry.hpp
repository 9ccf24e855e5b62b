#pragma once

#include <algorithm>
#include <list>
#include <string_view>
#include <tuple>

namespace overlap {

/// A constant of this type, at namespace scope, adds an entry to the list of its kind. So an entry
/// needs no edit outside its own file, whose layer must say REGISTERS for the linker to keep it.
template <typename Entry>
class Registered {
 public:
  explicit Registered(Entry entry) noexcept {
    const auto order = [](const Entry& each) { return std::tie(each.place, each.name); };
    list().insert(std::ranges::upper_bound(list(), order(entry), {}, order), std::move(entry));
  }

  /// By `place` and then `name`, whatever the order of linking. Complete once main() has begun.
  static const std::list<Entry>& all() { return list(); }

  /// Null where there is none.
  static const Entry* find(std::string_view name) {
    const auto found = std::ranges::find(list(), name, &Entry::name);
    return found == list().end() ? nullptr : &*found;
  }

 private:
  static std::list<Entry>& list() {
    static std::list<Entry> entries;
    return entries;
  }
};

}  // namespace overlap
