#include <set>

#include "harness/measure/arm_schedule.hpp"
#include "harness/measure/read_timeline.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

std::vector<Message> messages(std::size_t count) { return std::vector<Message>(count, {0, 4}); }

/// C, M and L are launches; s is a stamp, g a signal and w a wait, each with its event.
std::string spelled(const Work& work, Timing stamps) {
  std::vector<std::string> words;
  for (const Instruction& step : build_schedule(work, stamps).steps) {
    if (step.kind == Instruction::Kind::launch) {
      words.emplace_back(1, "CMLL"[static_cast<int>(step.stream)]);
    } else {
      words.push_back(" sgw"[static_cast<int>(step.kind)] + std::to_string(step.operand));
    }
  }
  return join(words, " ");
}

TEST(Schedule, MessageIWaitsForCallCeilingOfITimesCallsOverN) {
  EXPECT_EQ(releasing_call(0, 3, 10), 4);
  EXPECT_EQ(releasing_call(1, 3, 10), 7);
  EXPECT_EQ(releasing_call(2, 3, 10), 10);
  EXPECT_EQ(releasing_call(0, 100, 2), 1);
}

TEST(Schedule, PacedRunIsStampedOnlyAtTheEnds) {
  EXPECT_EQ(spelled({.calls = 4, .messages = messages(2)}, Timing::at_ends),
            "w0 C C g1 w1 M C C s2 w2 M s3");
}

TEST(Schedule, StampedRunReusesStampsAsSignals) {
  EXPECT_EQ(spelled({.calls = 2, .messages = messages(4)}, Timing::every_launch),
            "w0 C s1 w1 M s2 M s3 C s4 w4 M s5 M s6");
}

TEST(Schedule, OnePacedMessageIsTheSerialArm) {
  EXPECT_EQ(spelled({.calls = 2, .messages = messages(1)}, Timing::at_ends), "w0 C C s1 w1 M s2");
}

TEST(Schedule, AtOnceWaitsOnlyForTheOrigin) {
  EXPECT_EQ(
      spelled({.calls = 4, .messages = messages(2), .release = Release::at_once}, Timing::at_ends),
      "w0 M w0 C C M s1 C C s2");
}

TEST(Schedule, LoadsAreInterleavedAheadOfTheWork) {
  EXPECT_EQ(spelled({.calls = 2, .loaded = true, .load_streams = 1, .train = {4}}, Timing::at_ends),
            "w0 L L w0 C L L s1 C s2");
}

TEST(Schedule, SparePulsesComeAfterTheWork) {
  EXPECT_EQ(
      spelled({.calls = 2, .loaded = true, .load_streams = 1, .train = {6}, .spare_pulses = 4},
              Timing::at_ends),
      "w0 L L w0 C L C s1 L L L s2");
}

TEST(Schedule, CallsGoAheadOfTheMessagesThatWillRunBesideThem) {
  EXPECT_EQ(spelled({.calls = 4, .messages = messages(4), .calls_per_message = 1}, Timing::at_ends),
            "w0 C g1 w1 M C g2 w2 M C g3 C s4 w3 M w4 M s5");
}

TEST(ReadTimeline, CountsFromWhenTheRanksWereAligned) {
  // After the alignment: w2 C s3 w3 M s4.
  const Schedule schedule = with_ranks_aligned(
      build_schedule({.calls = 1, .messages = messages(1)}, Timing::every_launch));
  std::vector<double> enqueued(schedule.steps.size());
  enqueued.at(schedule.spans.at(0).step) = 202;
  const Timeline timeline = read_timeline(schedule, {0, kNone, 200, 210, 240}, enqueued);
  EXPECT_EQ(timeline.start_wait_us, 200);
  EXPECT_EQ(timeline.calls.at(0).length_us(), 10);
  EXPECT_EQ(timeline.end_us(), 40);
  EXPECT_EQ(timeline.starved_share, 0.2);
}

TEST(Schedule, NeverWaitsForAMarkThatIsNotYetEnqueued) {
  for (const int calls : {0, 1, 7, 64}) {
    for (const std::size_t count : {1U, 5U, 300U}) {
      const Work work{.calls = calls,
                      .messages = messages(count),
                      .loaded = true,
                      .load_streams = 2,
                      .train = {9}};
      std::set<EventId> enqueued = {kOrigin};
      std::map<Stream, std::size_t> launches;
      for (const Instruction& step : build_schedule(work, Timing::at_ends).steps) {
        if (step.kind == Instruction::Kind::launch) {
          EXPECT_EQ(step.operand, launches[step.stream]++);
        } else {
          EXPECT_EQ(enqueued.insert(step.operand).second, step.kind != Instruction::Kind::wait);
        }
      }
      EXPECT_EQ(launches[Stream::compute], static_cast<std::size_t>(calls));
      EXPECT_EQ(launches[Stream::comm], count);
      EXPECT_EQ(launches[Stream::second_side], 9U);
    }
  }
}

TEST(ReadTimeline, TimesALaunchFromWhenItCouldStart) {
  // w0 C s1 w1 M s2 C s3 w3 M s4: the second message is released at 20, but its stream is busy
  // to 25.
  const Schedule schedule =
      build_schedule({.calls = 2, .messages = messages(2)}, Timing::every_launch);
  std::vector<double> enqueued(schedule.steps.size());
  enqueued.at(6) = 13;  // the second call came 3 us late
  const Timeline timeline = read_timeline(schedule, {0, 10, 25, 20, 30}, enqueued);
  EXPECT_EQ(timeline.messages.at(0).begin_us, 10);
  EXPECT_EQ(timeline.messages.at(1).begin_us, 25);
  EXPECT_EQ(timeline.calls.at(1).length_us(), 10);
  EXPECT_EQ(timeline.compute_end_us, 20);
  EXPECT_EQ(timeline.end_us(), 30);
  EXPECT_EQ(timeline.starved_us, 3);
}

}  // namespace
}  // namespace overlap
