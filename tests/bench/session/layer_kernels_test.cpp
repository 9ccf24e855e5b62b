#include "bench/session/layer_kernels.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

TEST(TimedLayers, RoundingErrorsDoNotAddUp) {
  const std::vector<Call> calls = units_for(std::vector(100, 4.0), {100, 10});
  std::size_t units = 0;
  for (const auto& layer : calls) units += layer.size();
  EXPECT_EQ(units, 40U);
  EXPECT_THAT(units_for({230, kNone}, {100, 10}),
              ElementsAre(ElementsAre(0, 0, 1, 1, 1), IsEmpty()));
}

}  // namespace
}  // namespace overlap
