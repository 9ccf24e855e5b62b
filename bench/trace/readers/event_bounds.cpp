#include "bench/trace/readers/event_bounds.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

namespace overlap {
namespace {

constexpr unsigned kQuote = 1, kSpecial = 2;
constexpr auto kClasses = [] {
  std::array<std::uint8_t, 256> classes{};
  classes['"'] = kQuote;
  classes['{'] = classes['}'] = classes['\\'] = classes['\0'] = kSpecial;
  return classes;
}();

/// Takes `token`, and the space before it, off the front.
bool take(std::string_view& text, std::string_view token) {
  std::size_t at = 0;
  while (at < text.size() && static_cast<unsigned char>(text[at]) <= ' ') ++at;
  if (!text.substr(at).starts_with(token)) return false;
  text.remove_prefix(at + token.size());
  return true;
}

bool take_key(std::string_view& text) {
  if (!take(text, "\"")) return false;
  const auto is_letter = [](char each) { return (each | ' ') >= 'a' && (each | ' ') <= 'z'; };
  const auto letters =
      static_cast<std::size_t>(std::ranges::find_if_not(text, is_letter) - text.begin());
  text.remove_prefix(letters);
  return letters > 0 && take(text, "\"") && take(text, ":");
}

/// No valid string can hold ,{"key": and no valid event holds ,{"ph":
bool event_follows(std::string_view text, bool in_string) {
  return take(text, ",") && take(text, "{") && (in_string ? take_key(text) : take(text, "\"ph\""));
}

}  // namespace

ObjectEnd end_of_object(const std::string& text, std::size_t at) {
  const char* const bytes = text.c_str();  // whose terminator stops the inner loop
  unsigned quotes = 0;
  for (int depth = 0; at < text.size(); ++at) {
    for (unsigned kind = 0; (kind = kClasses[static_cast<unsigned char>(bytes[at])]) != kSpecial;
         ++at)
      quotes += kind;
    const bool in_string = quotes % 2 == 1;
    if (bytes[at] == '\\') {
      ++at;
    } else if (bytes[at] == '{') {
      depth += in_string ? 0 : 1;
    } else if (bytes[at] == '}') {
      if (!in_string && --depth == 0) return {at + 1};
      if (event_follows(std::string_view(text).substr(at + 1), in_string)) return {at + 1, true};
    }
  }
  return {};
}

std::size_t next_event(std::string_view text, std::size_t at) {
  for (; (at = text.find(',', at)) != kNowhere; ++at) {
    if (event_follows(text.substr(at), true)) return text.find('{', at);
  }
  return kNowhere;
}

std::size_t end_of_events(std::string_view text) {
  for (std::size_t at = 0; (at = text.find('}', at)) != kNowhere; ++at) {
    std::string_view rest = text.substr(at + 1);
    if (!take(rest, "]")) continue;
    const std::size_t bracket = text.size() - rest.size() - 1;
    if (take(rest, "}") ? rest.find_first_not_of(kJsonSpace) == kNowhere
                        : take(rest, ",") && take_key(rest))
      return bracket;
  }
  return kNowhere;
}

std::string with_empty_values_filled(std::string_view text) {
  std::string filled;
  for (std::size_t at = 0; (at = text.find("\":")) != kNowhere;) {
    filled += text.substr(0, at + 2);
    text.remove_prefix(at + 2);
    if (std::string_view rest = text; take(rest, ",") || take(rest, "}")) filled += "\"\"";
  }
  return filled += text;
}

}  // namespace overlap
