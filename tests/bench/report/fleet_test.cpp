#include "bench/report/fleet.hpp"

#include "tests/support/support.hpp"

namespace overlap {
namespace {

std::size_t first_night_after_the_step(const std::vector<double>& nights) {
  return find_step(nights).value_or(ChangePoint{0, kNone}).first;
}

TEST(Nights, AStepMustLast) {
  EXPECT_EQ(first_night_after_the_step({1, 1.02, 0.99, 1.3, 1.33, 1.29}), 3U);
  EXPECT_EQ(first_night_after_the_step({1, 1.02, 0.99, 1, 0.6, 0.61}), 4U);
  EXPECT_EQ(first_night_after_the_step({1, 1.02, 3, 0.99, 1, 1.5, 1.52, 1.49}), 5U);
  EXPECT_FALSE(find_step({1, 1.02, 0.99, 1, 3}));
  EXPECT_FALSE(find_step({1, 1.02, 0.99, 3, 1}));
  EXPECT_FALSE(find_step({3, 1, 1.02, 0.99, 1}));
}

TEST(Nights, DriftIsNoStep) {
  EXPECT_FALSE(find_step({1, 1.01, 1.15, 1.16}));
  EXPECT_FALSE(find_step({1, 1.15, 0.9, 1.1, 0.95, 1.2, 1.05, 1.25, 1.1, 1.18}));
  EXPECT_FALSE(find_step({}));
}

}  // namespace
}  // namespace overlap
