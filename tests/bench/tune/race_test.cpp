#include <random>
#include <set>

#include "bench/tune/layer_work.hpp"
#include "bench/tune/race.hpp"
#include "bench/tune/step_buffers.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

using enum Stage;

/// With a prediction that favours no one.
std::vector<Stage> judged(const RoundTimes& times, bool last_round = false) {
  return judge_race({times, std::vector(times.size(), 100.0), {100, 100.5, 99.5, 100}}, last_round);
}

TEST(Race, OneRunDropsOnlyTheHopelessOrThosePredictedToLose) {
  EXPECT_THAT(judged({{100}, {180}, {210}}), ElementsAre(final, final, dropped));
  EXPECT_THAT(judge_race({{{100}, {130}, {110}}, {100, 120, 120}, {100, 101, 99, 100}}, false),
              ElementsAre(final, dropped, final));
}

TEST(Race, TheSameLossCountsOnlyWhereTheNoiseIsSmaller) {
  EXPECT_THAT(judged({{100, 101, 100}, {108, 108, 109}, {101, 100, 101}}),
              ElementsAre(final, dropped, final));
  EXPECT_THAT(judged({{100, 101, 100}, {108, 108, 109}, {92, 125, 101}}),
              ElementsAre(final, final, final));
}

TEST(Race, DriftBetweenRoundsCancels) {
  EXPECT_THAT(judged({{100, 300, 200}, {105, 315, 210}, {101, 300, 201}}),
              ElementsAre(final, dropped, final));
}

TEST(Race, EqualsAreCutToTheFinalistsWithoutBeingCalledSlower) {
  EXPECT_THAT(judged({{101.5, 101.5}, {100, 100}, {101, 101}, {100.2, 100.2}, {100.5, 100.5}}),
              ElementsAre(outraced, final, outraced, final, final));
  EXPECT_THAT(judged({{104}, {100}, {103}, {101}, {102}}, true),
              ElementsAre(outraced, final, final, final, final));
}

TEST(Race, SeldomLosesTheBestToNoise) {
  // The best leads its nearest rival by 4%, and a run varies by 5%.
  const std::vector<double> truth = {100, 104, 105, 106, 108, 110, 120, 140};
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(0, 0.05);
  int lost = 0;
  for (int trial = 0; trial < 500; ++trial) {
    RaceEvidence race{RoundTimes(truth.size()),
                      truth,
                      {noise(random), noise(random), noise(random), noise(random)}};
    for (int round = 1; round <= 6 && race.times_us.size() > kFinalists; ++round) {
      for (std::size_t i = 0; i < race.times_us.size(); ++i)
        race.times_us[i].push_back(race.predicted_us[i] * noise(random));
      const std::vector<Stage> stages = judge_race(race, round == 6);
      for (std::ptrdiff_t i = std::ssize(stages); i-- > 0;) {
        if (stages[static_cast<std::size_t>(i)] == final) continue;
        race.times_us.erase(race.times_us.begin() + i);
        race.predicted_us.erase(race.predicted_us.begin() + i);
      }
    }
    lost += race.predicted_us.front() == 100 ? 0 : 1;
  }
  EXPECT_LE(lost, 10);
}

TEST(Race, TheFinalGoesOnUntilEachIsSlowerOrPrecise) {
  const RoundTimes times = {std::vector(10, 100.0),
                            std::vector(10, 120.0),
                            std::vector(10, 100.5),
                            {90, 90, 90, 90, 105, 105, 110, 110, 110, 110}};
  EXPECT_THAT(settled(times, 0.02, times.size()), ElementsAre(true, true, true, false));
}

TEST(TimedLayers, RoundingErrorsDoNotAddUp) {
  const LayerCalls calls = units_for(std::vector(100, 4.0), {100, 10});
  std::size_t units = 0;
  for (const auto& layer : calls) units += layer.size();
  EXPECT_EQ(units, 40U);
  EXPECT_THAT(units_for({230, kNone}, {100, 10}),
              ElementsAre(ElementsAre(0, 0, 1, 1, 1), IsEmpty()));
}

/// Follows a schedule's waits, and notes for each stream which launches it is sure to come after.
class Follower {
 public:
  using Launch = std::pair<Stream, std::size_t>;

  explicit Follower(const Schedule& schedule) {
    std::map<Stream, std::set<Launch>> streams;
    std::map<EventId, std::set<Launch>> events = {{kOrigin, {}}};
    for (const Instruction& step : schedule.steps) {
      std::set<Launch>& known = streams[step.stream];
      if (step.kind == Instruction::Kind::launch) {
        EXPECT_TRUE(before.emplace(Launch(step.stream, step.operand), known).second);
        known.emplace(step.stream, step.operand);
      } else if (step.kind == Instruction::Kind::wait) {
        known.insert(events.at(step.operand).begin(), events.at(step.operand).end());
      } else if (step.kind != Instruction::Kind::pause) {
        events[step.operand] = known;
      }
    }
    at_end = streams[Stream::compute];
  }

  std::map<Launch, std::set<Launch>> before;
  std::set<Launch> at_end;
};

/// A layer's backward is launched as its number, and its forward as 100 more.
void expect_kept(const TrainingStep& step, std::size_t layers, Timing stamps) {
  LayerCalls backward;
  LayerCalls forward;
  for (std::size_t i = 0; i < layers; ++i) {
    backward.push_back({i});
    forward.push_back({100 + i});
  }
  const Follower run(build_schedule(step, backward, forward, stamps));
  std::vector<std::set<Follower::Launch>> ended;  // with each task
  std::map<Queue, std::set<Follower::Launch>> queues;
  for (const Task& task : step.tasks) {
    std::set<Follower::Launch>& known = queues[task.queue];
    if (task.after) known.insert(ended[*task.after].begin(), ended[*task.after].end());
    if (task.kind != TaskKind::wait) {
      const Follower::Launch launch{stream_of(task.queue),
                                    task.is_layer()
                                        ? task.subject + (task.kind == TaskKind::forward ? 100 : 0)
                                        : kFirstTask + ended.size()};
      EXPECT_EQ(run.before.at(launch), known);
      EXPECT_TRUE(run.at_end.contains(launch));
      known.insert(launch);
    }
    ended.push_back(known);
  }
}

TEST(StepSchedule, WaitsForWhatTheStepSaysAndNothingElse) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const auto policies = names<PolicyKind>().spellings;
    const PolicyKind kind = policies[static_cast<std::size_t>(trial) % policies.size()].value;
    Model model(1 + random() % 12);
    Pace pace{{}, [](Bytes bytes) { return static_cast<double>(bytes) / 4; }};
    for (std::size_t i = 0; i < model.size(); ++i) {
      model[i].grad_bytes = 4096 * (random() % 4);
      model[i].unit = std::to_string(i / 2);
      pace.ready_us.push_back(700.0 * static_cast<double>(i + 1));
    }
    const Case item = without_idle_settings(
        {.policy = {.kind = kind, .bucket = 8192, .prefetch = static_cast<int>(random() % 3)},
         .update = static_cast<Update>(random() % 3)});
    expect_kept(plan_step(model, item.policy, job_of(item, 2), pace), model.size(),
                random() % 2 == 0 ? Timing::at_ends : Timing::every_launch);
  }
}

}  // namespace
}  // namespace overlap
