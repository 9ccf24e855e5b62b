#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <unordered_map>

#include "harness/base/text.hpp"

namespace overlap {

/// A text in a StringPool. 0 is the empty text.
using TextId = std::uint32_t;

/// Holds each text once, since a trace repeats a few long names millions of times.
class StringPool {
 public:
  StringPool() = default;
  StringPool(StringPool&&) noexcept = default;
  StringPool& operator=(StringPool&&) noexcept = default;

  TextId add(std::string_view text) {
    if (text.empty()) return 0;
    if (const auto found = ids_.find(text); found != ids_.end()) return found->second;
    const auto next = static_cast<TextId>(texts_.size());
    const auto [entry, is_new] = ids_.emplace(texts_.emplace_back(printable(text)), next);
    if (!is_new) texts_.pop_back();
    return entry->second;
  }

  const std::string& operator[](TextId id) const { return texts_[id]; }

 private:
  std::deque<std::string> texts_{""};  // never moves its elements, to which the keys point
  std::unordered_map<std::string_view, TextId> ids_;
};

}  // namespace overlap
