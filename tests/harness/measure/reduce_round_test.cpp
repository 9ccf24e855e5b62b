#include "harness/measure/reduce_round.hpp"

#include "tests/support/support.hpp"

namespace overlap {
namespace {

using Intervals = std::vector<Interval>;

TimedRun run_of(const Intervals& calls, Intervals messages, const Intervals& bursts = {}) {
  for (std::size_t i = 0; i < messages.size(); ++i) messages[i].subject = i;
  const Timeline run{.compute_end_us = calls.empty() ? kNone : calls.back().end_us,
                     .comm_end_us = messages.empty() ? kNone : messages.back().end_us,
                     .calls = calls,
                     .messages = messages,
                     .bursts = bursts};
  return {run, run};
}

const Intervals kFourCalls = {{0, 10}, {10, 20}, {20, 30}, {30, 40}};

Program sending(const std::vector<Message>& messages) {
  return calls_then_messages({}, {.messages = messages});
}

const Program kTwoMessages = sending({{0, 8}, {8, 8}});

RoundRuns with_overlap(const TimedRun& overlap) {
  return {run_of(kFourCalls, {}), run_of({}, {{0, 8}, {8, 16}}), run_of(kFourCalls, {{40, 52}}),
          overlap};
}

TEST(ReduceRound, CountsOnlyLaunchesThatMet) {
  // Only the third call meets the first message; the second message comes after the last call.
  const Sample sample = reduce_round(
      with_overlap(run_of({{0, 10}, {10, 20}, {20, 35}, {35, 45}}, {{20, 32}, {45, 53}})),
      kTwoMessages);
  EXPECT_EQ(sample.compute_us, 40);
  EXPECT_EQ(sample.comm_us, 16);
  EXPECT_EQ(sample.serial_us, 52);
  EXPECT_EQ(sample.overlap_us, 53);
  EXPECT_EQ(sample.overlap_compute_us, 45);
  EXPECT_EQ(sample.solo_call_us, 10);
  EXPECT_EQ(sample.met_call_us, 15);
  EXPECT_EQ(sample.solo_message_us, 8);
  EXPECT_EQ(sample.met_message_us, 12);
  EXPECT_DOUBLE_EQ(sample.coverage, 12.0 / 45);
  EXPECT_DOUBLE_EQ(sample.met_coverage, 12.0 / 15);
  EXPECT_EQ(sample.blocked_calls, 0);
  EXPECT_THAT(sample.call_times_us, ElementsAre(10, 10, 15, 10));
}

TEST(ReduceRound, SetsEachCallAgainstItsOwnTimeAndLeavesOutWaitsForACollective) {
  Program program = sending({{0, 8}});
  program.add_call(0);
  program.add_call(1, 0);
  // The long call meets the message and takes 1.5 times as long. The short one waits for it.
  const Sample sample = reduce_round({run_of({{0, 40, 0}, {40, 50, 1}}, {}),
                                      run_of({}, {{0, 90}}),
                                      {},
                                      run_of({{0, 60, 0}, {90, 100, 1}}, {{0, 90}})},
                                     program);
  EXPECT_EQ(sample.met_call_us / sample.solo_call_us, 1.5);
  EXPECT_EQ(sample.overlap_compute_us - sample.compute_us, 20);
}

TEST(ReduceRound, ALoadThatSlowsOnlyTheEventsCostsAStepNothing) {
  Program program = sending({{0, 8}});
  program.add_call(0, 0);
  RoundRuns runs{run_of({{0, 40}}, {}), {}, {}, run_of({{10, 56}}, {}, {{0, 60}})};
  runs.overlap.plain.compute_end_us = 50;
  const Sample sample = reduce_round(runs, program);
  EXPECT_EQ(sample.overlap_compute_us, sample.compute_us);
}

TEST(ReduceRound, HasNoSlowdownWhereNothingMet) {
  const Sample sample =
      reduce_round(with_overlap(run_of(kFourCalls, {{40, 48}, {48, 56}})), kTwoMessages);
  EXPECT_FALSE(applies(sample.met_call_us));
  EXPECT_FALSE(applies(sample.met_message_us));
  EXPECT_EQ(sample.coverage, 0);
}

TEST(ReduceRound, CountsAllCallsInTheControl) {
  const Sample sample =
      reduce_round({run_of(kFourCalls, {}), {}, {}, run_of({{0, 10}, {10, 22}}, {})}, {});
  EXPECT_EQ(sample.met_call_us, 11);
  EXPECT_FALSE(applies(sample.comm_us));
}

TEST(ReduceRound, TakesArmTimesFromThePlainRuns) {
  RoundRuns runs = with_overlap(run_of(kFourCalls, {{20, 28}, {40, 48}}));
  runs.overlap.plain.comm_end_us = 46;
  runs.compute.plain.compute_end_us = 38;
  runs.comm.detailed.starved_share = 0.25;
  const Sample sample = reduce_round(runs, kTwoMessages);
  EXPECT_EQ(sample.overlap_us, 46);
  EXPECT_EQ(sample.stamped_overlap_us, 48);
  EXPECT_EQ(sample.compute_us, 38);
  EXPECT_EQ(sample.solo_call_us, 10);
  EXPECT_EQ(sample.starved, 0.25);
}

TEST(ReduceRound, CoversLoadsWithoutCountingTimeTwice) {
  const Sample sample = reduce_round(
      with_overlap(run_of(kFourCalls, {{5, 15}, {40, 48}}, {{0, 10}, {0, 12}, {45, 60}})),
      kTwoMessages);
  EXPECT_DOUBLE_EQ(sample.coverage, 15.0 / 40);
  EXPECT_EQ(sample.met_message_us, 9);
}

TEST(ReduceRound, HostLoadCoversEverything) {
  RoundRuns runs{run_of(kFourCalls, {}), {}, {}, run_of({{0, 20}, {20, 40}}, {})};
  runs.overlap.detailed.host_load = true;
  const Sample sample = reduce_round(runs, {});
  EXPECT_EQ(sample.coverage, 1);
  EXPECT_EQ(sample.blocked_calls, 0);
}

TEST(ReduceRound, LeavesOutAShortLastMessage) {
  RoundRuns runs = with_overlap(run_of(kFourCalls, {{0, 12}, {20, 22}}));
  runs.comm = run_of({}, {{0, 8}, {8, 9}});
  const Sample sample = reduce_round(runs, sending({{0, 8}, {8, 4}}));
  EXPECT_EQ(sample.solo_message_us, 8);
  EXPECT_EQ(sample.met_message_us, 12);
}

TEST(ReduceRound, SeesAStallWhereCallsAndPulsesTakeTurns) {
  // As on an H100: each burst of 20 waits out a call of 10, and each call a burst.
  const Intervals bursts = {{0, 30}, {30, 60}, {60, 90}, {90, 110}};
  const RoundRuns turns{
      run_of(kFourCalls, {}), {}, {}, run_of({{0, 10}, {10, 40}, {40, 70}}, {}, bursts)};
  EXPECT_EQ(reduce_round(turns, {}).blocked_calls, 2);
}

TEST(ReduceRound, ACallThatThePulseWaitedForDidNotMeetIt) {
  // From results/h100-stand-ins: a burst of 306 us, released with a call of 172 us.
  const Intervals alone = {{0, 172}, {172, 344}};
  const Intervals calls = {{687.6, 860}, {860, 1332.5}, {1332.5, 1504.5}};
  const Intervals bursts = {{687.6, 1160.6}, {2000, 2306}};
  const Sample sample = reduce_round({run_of(alone, {}), {}, {}, run_of(calls, {}, bursts)}, {});
  EXPECT_NEAR(sample.met_call_us / sample.solo_call_us, 2.75, 0.01);
  EXPECT_EQ(sample.blocked_calls, 1);
}

TEST(ReduceRound, CallsThatSlowACollectiveAndAreNotSlowedStillMetIt) {
  const Sample sample =
      reduce_round(with_overlap(run_of(kFourCalls, {{0, 30}, {40, 48}})), kTwoMessages);
  EXPECT_EQ(sample.coverage, 0.75);
}

TEST(ReduceRound, TellsAStallFromSharing) {
  const auto blocked = [](const Intervals& calls) {
    return reduce_round(with_overlap(run_of(calls, {{10, 60}, {100, 108}})), kTwoMessages)
        .blocked_calls;
  };
  EXPECT_EQ(blocked({{0, 10}, {10, 70}, {70, 80}}), 1);
  EXPECT_EQ(blocked({{0, 10}, {10, 35}, {35, 60}}), 0);
}

}  // namespace
}  // namespace overlap
