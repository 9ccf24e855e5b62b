// Where the events of a Chrome trace begin and end, even if a profiler wrote invalid JSON.
#pragma once

#include <string>
#include <string_view>

namespace overlap {

inline constexpr std::string_view kJsonSpace = " \t\r\n";
inline constexpr std::size_t kNowhere = std::string::npos;

struct ObjectEnd {
  std::size_t end = kNowhere;  // just past it, or kNowhere if the text ends first
  bool is_damaged =
      false;  // its quotes or braces do not pair up, and it ends where the next begins
};

/// Of the object that opens at `at`.
ObjectEnd end_of_object(const std::string& text, std::size_t at);

/// The brace of the first event after `at`, or kNowhere.
std::size_t next_event(std::string_view text, std::size_t at);

/// The bracket that closes the events, in the rest of a whole file; or kNowhere.
std::size_t end_of_events(std::string_view text);

/// Some builds of PyTorch write a key and no value.
std::string with_empty_values_filled(std::string_view text);

}  // namespace overlap
