#include <charconv>
#include <cmath>

#include <algorithm>
#include "bench/trace/readers/chrome_event.hpp"

namespace overlap {

std::optional<std::int64_t> parse_id(std::string_view text) {
  std::int64_t number = 0;
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  const auto [rest, error] = std::from_chars(begin, end, number);
  if (error != std::errc() || rest != end) return std::nullopt;
  return number;
}

std::optional<std::int64_t> last_number(std::string_view text) {
  return parse_id(text.substr(text.find_last_not_of("0123456789") + 1));
}

std::int64_t blocks_in(std::string_view grid) {
  constexpr std::int64_t kMostBlocks = std::int64_t{1} << 31;
  std::int64_t blocks = 0;
  const char* at = grid.data();
  for (const char* const end = at + grid.size(); at != end;) {
    std::uint32_t extent = 0;
    const auto [rest, error] = std::from_chars(at, end, extent);
    if (error == std::errc())
      blocks = std::min(std::max<std::int64_t>(blocks, 1) * extent, kMostBlocks);
    at = std::max(rest, at + 1);
  }
  return blocks;
}

std::optional<Ns> parse_microseconds(std::string_view text) {
  constexpr Ns kMostUs = kMostNs / 1000 - 1;
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  Ns whole = 0;
  auto [at, error] = std::from_chars(begin, end, whole);
  if (error != std::errc() || whole > kMostUs || whole < -kMostUs) return std::nullopt;
  Ns tenths_of_ns = 0;
  if (at != end && *at == '.') {
    ++at;
    for (Ns worth = 1000; at != end && *at >= '0' && *at <= '9'; ++at, worth /= 10)
      tenths_of_ns += worth * (*at - '0');
  }
  if (at == end) return whole * 1000 + (text[0] == '-' ? -1 : 1) * ((tenths_of_ns + 5) / 10);

  double with_exponent = 0;
  const auto [rest, failure] = std::from_chars(begin, end, with_exponent);
  if (failure != std::errc() || rest != end ||
      std::abs(with_exponent) > static_cast<double>(kMostUs))
    return std::nullopt;
  return std::llround(with_exponent * 1000);
}

std::optional<Span> ChromeEvent::span() const {
  const auto begin = parse_microseconds(ts);
  const auto length = parse_microseconds(dur);
  if (!begin || !length || *length < 0 || *begin + *length > kMostNs) return std::nullopt;
  return Span{*begin, *begin + *length};
}

}  // namespace overlap
