#include "bench/predict/prediction.hpp"

#include "tests/support/models.hpp"
#include "tests/support/policies.hpp"

namespace overlap {
namespace {

/// 1000 bytes a microsecond at best, and 9 us of latency.
Link two_ranks() { return {{{0, {5}}, {1000, {10}}, {1'000'000, {900, 1000, 5000}}}, 2}; }

TEST(Rates, AreDecimalAndNeverGuessed) {
  for (const char* text : {"8gbit", "8 Gbit/s", "8Gbps", "8gbps", "8Gb/s", "1GB/s", "8000mbit"}) {
    EXPECT_DOUBLE_EQ(parse_rate(text), 1000) << text;
  }
  for (const char* text : {"", "8", "8G", "8gb/s", "8GBPS", "0gbit", "-1gbit", "gbit", "infgbit"}) {
    EXPECT_REFUSED(parse_rate(text), "not a rate");
  }
}

TEST(Link, InterpolatesAndExtends) {
  const Link link = two_ranks();
  EXPECT_DOUBLE_EQ(link.time_us(500'500), 505);
  EXPECT_DOUBLE_EQ(link.time_us(500), 9.5);
  EXPECT_DOUBLE_EQ(link.time_us(3'000'000), 3000);
  EXPECT_REFUSED(Link({{8, {1}}}, 1), "one rank");
  EXPECT_REFUSED(Link({{0, {1}}}, 2), "no timed all-reduce");
}

TEST(Link, ReachesFarOnlyFromALevelCurve) {
  EXPECT_NO_THROW(Link({{kMiB, {100}}, {2 * kMiB, {190}}}, 2).require_reach(kGiB));
  EXPECT_REFUSED(Link({{kMiB, {100}}, {2 * kMiB, {110}}}, 2).require_reach(kGiB), "only up to 2M");
  EXPECT_REFUSED(Link({{128, {40}}}, 2).require_reach(kMiB), "measure larger sizes");
}

TEST(Link, ScalesLatencyAndTrafficApart) {
  EXPECT_DOUBLE_EQ(two_ranks().with_ranks(4).time_us(1000), 9 * 3 + 1.5);
  EXPECT_DOUBLE_EQ(two_ranks().with_peak_rate(10'000).time_us(1000), 9.1);
  EXPECT_NEAR(two_ranks().with_peak_rate(10'000).time_us(1'000'000), 100, 1e-9);
}

Summary contended(double lost_us, double coverage) {
  return {.rounds = {{.compute_us = 100,
                      .comm_us = 40,
                      .compute_lost_us = lost_us,
                      .coverage = coverage,
                      .comm_slowdown = 1.5}}};
}

TEST(Contention, RecoversTheSlowdownsThatMadeAStep) {
  Contention contention;
  contention.add(contended(0, 0), 64, 4000);
  EXPECT_FALSE(contention.known());
  contention.add(contended(30, 60.0 / 130), 1000, 4000);
  EXPECT_DOUBLE_EQ(contention.beside(1000, 10).compute, 2);
  EXPECT_DOUBLE_EQ(contention.beside(1000, 10).comm, 1.5);
  EXPECT_DOUBLE_EQ(contention.beside(1000, 5).comm, 2);  // the same delay on a faster link
  contention.add(contended(-3, 0.5), 4000, 4000);
  EXPECT_DOUBLE_EQ(contention.beside(2000, 10).compute, 1 / 0.75);
}

TEST(Contention, ASleepingThreadTakesMoreOfTheCoreOnAFasterLinkButNotOverHalf) {
  Contention contention(true);
  Summary fifth_lost = contended(25, 1);
  fifth_lost.rounds.front().comm_slowdown = 1;
  contention.add(fifth_lost, 1000, 4000);
  EXPECT_DOUBLE_EQ(contention.beside(1000, 10, 1).compute, 1 / 0.8);
  EXPECT_DOUBLE_EQ(contention.beside(1000, 10, 3).compute, 1 / 0.6);
  EXPECT_DOUBLE_EQ(contention.beside(1000, 10, 3).comm, 1);
  EXPECT_DOUBLE_EQ(contention.beside(1000, 10, 9).compute, 2);
  EXPECT_DOUBLE_EQ(contention.beside(1000, 10, 9).comm, 2);
}

TEST(Prediction, AppliesEachWhatIfAndFlagsIt) {
  Basis basis{model_of({1'000'000}), DataType::fp32, {500}, two_ranks()};
  const Prediction measured = predict_step(basis, {}, {kSerial});
  EXPECT_DOUBLE_EQ(measured.step_us, 1500);
  EXPECT_TRUE(measured.extrapolated.empty());
  EXPECT_NEAR(predict_step(basis, {.compress = Compress::fp16}, {kSerial}).step_us, 1004.5, 0.1);
  EXPECT_EQ(predict_step(basis, {.ranks = 4}, {kSerial}).extrapolated,
            std::vector{Extrapolation::ranks});
  EXPECT_NEAR(predict_step(basis, {.rate = 4000}, {kSerial}).step_us, 750, 1e-9);
  basis.nominal_rate = 2000;
  EXPECT_NEAR(predict_step(basis, {.rate = 4000}, {kSerial}).step_us, 1000, 1e-9);
  basis.model = model_of({2'000'000});
  EXPECT_EQ(predict_step(basis, {}, {kSerial}).extrapolated, std::vector{Extrapolation::link_size});
}

}  // namespace
}  // namespace overlap
