#include "bench/trace/events/spans.hpp"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

#include "bench/trace/readers/chrome_event.hpp"

namespace overlap {
namespace {

using Moments = std::bitset<64>;

struct Drawn {
  SpanSet set;
  Moments moments;
};

Drawn draw(std::mt19937& random) {
  std::vector<Span> spans;
  Moments moments;
  for (auto count = random() % 8; count > 0; --count) {
    const std::size_t begin = random() % 50;
    const std::size_t end = begin + random() % 12;
    spans.push_back({static_cast<Ns>(begin), static_cast<Ns>(end)});
    for (std::size_t moment = begin; moment < end; ++moment) moments.set(moment);
  }
  return {SpanSet(spans), moments};
}

Ns count(const Moments& moments) { return static_cast<Ns>(moments.count()); }

TEST(SpanSet, AgreesWithCountingEveryMoment) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const Drawn a = draw(random);
    const Drawn b = draw(random);
    ASSERT_EQ(a.set.length(), count(a.moments));
    ASSERT_EQ(a.set.shared_with(b.set), count(a.moments & b.moments));
    ASSERT_EQ(a.set.without(b.set).length(), count(a.moments & ~b.moments));
    ASSERT_EQ(a.set.holds(20), a.moments[20]);
    ASSERT_NEAR(shares_us({a.set, b.set})[0],
                to_us(count(a.moments)) - to_us(count(a.moments & b.moments)) / 2, 1e-12);
  }
}

TEST(Microseconds, AreExactOrRefused) {
  EXPECT_EQ(parse_microseconds("1700000000000000.001"), 1700000000000000001);
  EXPECT_EQ(parse_microseconds("12119.0"), 12119000);
  EXPECT_EQ(parse_microseconds("0.0016999999"), 2);
  EXPECT_EQ(parse_microseconds("-0.5"), -500);
  EXPECT_EQ(parse_microseconds("1.5e3"), 1500000);
  for (const char* text : {"", "null", "inf", "1e300", "12us", "9223372036854775807"})
    EXPECT_EQ(parse_microseconds(text), std::nullopt) << text;
}

}  // namespace
}  // namespace overlap
