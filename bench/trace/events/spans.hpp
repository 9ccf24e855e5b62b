#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

// Sets of time. Traces count from 1970, where a double cannot hold a nanosecond.
namespace overlap {

using Ns = std::int64_t;
/// Readers refuse times beyond this, so that the sum or difference of two cannot overflow.
inline constexpr Ns kMostNs = Ns{1} << 61;

inline double to_us(Ns time) { return static_cast<double>(time) / 1000; }

/// Stops at the limit, which only a damaged file reaches.
inline Ns add_lengths(Ns one, Ns other) { return std::min(one + other, kMostNs); }

struct Span {
  Ns begin = 0;
  Ns end = 0;

  Ns length() const { return end - begin; }
  bool operator==(const Span&) const = default;
};

/// What `widen` starts from.
inline constexpr Span kNever{kMostNs, -kMostNs};

inline void widen(Span& span, Span by) {
  span = {std::min(span.begin, by.begin), std::max(span.end, by.end)};
}

/// The union of some spans.
class SpanSet {
 public:
  explicit SpanSet(std::vector<Span> spans = {});

  /// In order, and apart.
  const std::vector<Span>& spans() const { return spans_; }
  Ns length() const { return before_.back(); }
  Ns shared_with(Span span) const;
  Ns shared_with(const SpanSet& other) const;
  bool holds(Ns time) const;
  SpanSet without(const SpanSet& other) const;

 private:
  Ns length_until(Ns time) const;

  std::vector<Span> spans_;
  std::vector<Ns> before_;  // the length of the first i spans
};

/// Divides every moment equally among the sets that hold it, so the shares add up to their union.
std::vector<double> shares_us(const std::vector<SpanSet>& sets);

}  // namespace overlap
