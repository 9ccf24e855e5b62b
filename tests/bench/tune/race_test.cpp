#include <random>
#include <set>

#include "bench/tune/layer_work.hpp"
#include "bench/tune/race.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

using enum Stage;

TEST(Race, OneSlowRoundDropsOnlyTheHopeless) {
  EXPECT_THAT(judge_race({{100}, {180}, {210}}, false), ElementsAre(final, final, dropped));
  EXPECT_THAT(judge_race({{100, 100}, {180, 105}, {115, 112}}, false),
              ElementsAre(final, final, dropped));
}

TEST(Race, DriftBetweenRoundsCancels) {
  EXPECT_THAT(judge_race({{100, 300, 200}, {105, 315, 210}, {101, 299, 201}}, false),
              ElementsAre(final, dropped, final));
}

TEST(Race, EqualsAreCutToTheFinalistsWithoutBeingCalledSlower) {
  EXPECT_THAT(judge_race({{104}, {100}, {103}, {101}, {102}}, true),
              ElementsAre(outraced, final, outraced, final, final));
}

TEST(Race, TheFinalGoesOnUntilEachIsSlowerOrPrecise) {
  const RoundTimes times = {std::vector(10, 100.0),
                            std::vector(10, 120.0),
                            std::vector(10, 100.5),
                            {90, 90, 90, 90, 105, 105, 110, 110, 110, 110}};
  EXPECT_THAT(settled(times, 0.02), ElementsAre(true, true, true, false));
}

TEST(TimedLayers, RoundingErrorsDoNotAddUp) {
  const LayerCalls calls = units_for(std::vector(100, 4.0), {100, 10});
  std::size_t units = 0;
  for (const auto& layer : calls) units += layer.size();
  EXPECT_EQ(units, 40U);
  EXPECT_THAT(units_for({230, kNone}, {100, 10}),
              ElementsAre(ElementsAre(0, 0, 1, 1, 1), IsEmpty()));
}

/// Follows a schedule's waits, and notes for each lane which launches it is sure to come after.
class Follower {
 public:
  using Launch = std::pair<Lane, std::size_t>;

  explicit Follower(const Schedule& schedule) {
    std::map<Lane, std::set<Launch>> lanes;
    std::map<Mark, std::set<Launch>> marks = {{kOrigin, {}}};
    for (const Step& step : schedule.steps) {
      std::set<Launch>& known = lanes[step.lane];
      if (step.kind == Step::Kind::launch) {
        EXPECT_TRUE(before.emplace(Launch(step.lane, step.operand), known).second);
        known.emplace(step.lane, step.operand);
      } else if (step.kind == Step::Kind::wait) {
        known.insert(marks.at(step.operand).begin(), marks.at(step.operand).end());
      } else if (step.kind != Step::Kind::pause) {
        marks[step.operand] = known;
      }
    }
    at_end = lanes[Lane::compute];
  }

  std::map<Launch, std::set<Launch>> before;
  std::set<Launch> at_end;
};

void expect_sound(const StepWork& work, Stamps stamps) {
  const Follower run(build_schedule(work, stamps));
  for (std::size_t bucket = 0; bucket < work.buckets.size(); ++bucket) {
    const Follower::Launch arrival{work.update == Update::per_bucket ? Lane::side : Lane::comm,
                                   bucket};
    EXPECT_TRUE(run.at_end.contains(arrival));
    for (const Piece& piece : work.buckets[bucket].pieces) {
      EXPECT_TRUE(run.before.at({Lane::comm, bucket})
                      .contains({Lane::compute, work.backward[piece.layer][0]}));
      EXPECT_TRUE(run.before.at({Lane::compute, work.forward[piece.layer][0]}).contains(arrival));
    }
  }
}

TEST(StepSchedule, NoBucketLeavesBeforeItsGradientsAndNoLayerRunsBeforeItsBuckets) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const auto policies = names<PolicyKind>().spellings;
    const PolicyKind kind = policies[static_cast<std::size_t>(trial) % policies.size()].value;
    Model model(1 + random() % 12);
    Pace pace{{}, [](Bytes bytes) { return static_cast<double>(bytes) / 4; }};
    StepWork work{.overlaps_forward = overlaps_forward(kind),
                  .update = static_cast<Update>(random() % 3)};
    for (std::size_t i = 0; i < model.size(); ++i) {
      model[i].grad_bytes = 4096 * (random() % 4);
      pace.ready_us.push_back(700.0 * static_cast<double>(i + 1));
      work.backward.push_back({i});
      work.forward.push_back({100 + i});
    }
    work.buckets = form_buckets(model, {kind, 8192}, {}, pace);
    expect_sound(work, trial % 2 == 0 ? Stamps::at_ends : Stamps::every_launch);
  }
}

}  // namespace
}  // namespace overlap
