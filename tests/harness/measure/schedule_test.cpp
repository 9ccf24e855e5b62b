#include <random>
#include <set>

#include "bench/policies/step.hpp"
#include "harness/measure/schedule.hpp"
#include "tests/support/policies.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

Program written(int calls, std::size_t messages, SchemeKind kind = kPaced,
                double calls_per_message = 0) {
  return scheme_of(kind).overlapped(gemm_case(kMiB),
                                    {.calls = calls,
                                     .messages = std::vector<Message>(messages, {0, 4}),
                                     .calls_per_message = calls_per_message});
}

/// C, M and L are launches; s is a timed event, g a plain one and w a wait, each with its event.
/// P is a pause.
std::string spelled(const Program& program, Timing timing = Timing::at_ends) {
  std::vector<std::string> words;
  for (const Instruction& each : schedule_of(program, timing).instructions) {
    if (each.kind == Instruction::Kind::launch) {
      words.emplace_back(1, "CMLL"[static_cast<int>(each.stream)]);
    } else if (each.kind == Instruction::Kind::pause) {
      words.emplace_back("P");
    } else {
      words.push_back(" sgw"[static_cast<int>(each.kind)] + std::to_string(each.operand));
    }
  }
  return join(words, " ");
}

TEST(Schedule, MessageIWaitsForCallCeilingOfITimesCallsOverN) {
  EXPECT_EQ(spelled(written(10, 3)), "w0 C C C C g1 w1 M C C C g2 w2 M C C C s3 w3 M s4");
  EXPECT_EQ(written(2, 100).operations.at(1).after, 0U);
}

TEST(Schedule, PacedRunIsTimedOnlyAtTheEnds) {
  EXPECT_EQ(spelled(written(4, 2), Timing::at_ends), "w0 C C g1 w1 M C C s2 w2 M s3");
}

TEST(Schedule, ADetailedRunWaitsForItsTimedEvents) {
  EXPECT_EQ(spelled(written(2, 4), Timing::every_launch), "w0 C s1 w1 M s2 M s3 C s4 w4 M s5 M s6");
}

TEST(Schedule, OnePacedMessageIsTheSerialRun) {
  EXPECT_EQ(spelled(written(2, 1), Timing::at_ends), "w0 C C s1 w1 M s2");
}

TEST(Schedule, AtOnceWaitsOnlyForTheOrigin) {
  EXPECT_EQ(spelled(written(4, 2, kAtOnce), Timing::at_ends), "w0 M w0 C C M s1 C C s2");
}

TEST(Schedule, LoadsAreInterleavedAheadOfTheWork) {
  EXPECT_EQ(spelled(beside_bursts(written(2, 0), {.streams = 1, .bursts = 4}), Timing::at_ends),
            "w0 L L w0 C L L s1 C s2");
}

TEST(Schedule, SpareBurstsComeAfterTheWork) {
  EXPECT_EQ(spelled(beside_bursts(written(2, 0), {.streams = 1, .bursts = 6, .spare = 4}),
                    Timing::at_ends),
            "w0 L L w0 C L C s1 L L L s2");
}

TEST(Schedule, CallsGoAheadOfTheMessagesThatWillRunBesideThem) {
  EXPECT_EQ(spelled(written(4, 4, kPaced, 1), Timing::at_ends),
            "w0 C g1 w1 M C g2 w2 M C g3 C s4 w3 M w4 M s5");
}

TEST(Schedule, SerialSendsNothingBeforeTheLastCall) {
  EXPECT_EQ(
      spelled(calls_then_messages(gemm_case(kMiB), {.calls = 4, .messages = {{0, 4}, {0, 4}}})),
      "w0 C C C C s1 w1 M M s2");
}

TEST(Schedule, ALateRankHoldsBothStreamsAndAHeadStartOne) {
  const Program pair = written(1, 1, kAtOnce);
  EXPECT_EQ(spelled(after_a_pause(pair, Stream::compute, 5, true)), "w0 P s1 w1 M s2 C s3");
  EXPECT_EQ(spelled(after_a_pause(pair, Stream::compute, 5, false)), "w0 P s1 w0 M s2 C s3");
}

TEST(Schedule, ABurstTakesEachCollectivesPlaceInProportion) {
  Program program = written(2, 2);
  program.transfers[0].elements = 3;
  const Program loaded = with_bursts_for_collectives(program, 2, {.bytes = 100, .length_us = 10});
  EXPECT_EQ(spelled(loaded), "w0 C g1 w1 M w1 L C s2 w2 M s3 w2 L s4");
  EXPECT_FALSE(loaded.sends());
  EXPECT_EQ(loaded.operations.at(1).length_us, 15);
  EXPECT_EQ(loaded.operations.back().elements, 50U);
}

TEST(ReadTimeline, CountsFromWhenTheRanksWereAligned) {
  // After the alignment: w2 C s3 w3 M s4.
  const Schedule schedule = with_ranks_aligned(schedule_of(written(1, 1), Timing::every_launch));
  std::vector<double> enqueued(schedule.instructions.size());
  enqueued.at(schedule.spans.at(0).instruction) = 202;
  const Timeline timeline = read_timeline(schedule, {0, kNone, 200, 210, 240}, enqueued);
  EXPECT_EQ(timeline.start_wait_us, 200);
  EXPECT_EQ(timeline.calls.at(0).length_us(), 10);
  EXPECT_EQ(timeline.end_us(), 40);
  EXPECT_EQ(timeline.starved_share, 0.2);
}

TEST(Schedule, NeverWaitsForAnEventThatIsNotYetEnqueued) {
  for (const int calls : {0, 1, 7, 64}) {
    for (const std::size_t count : {1U, 5U, 300U}) {
      const Program work = beside_bursts(written(calls, count), {.streams = 2, .bursts = 9});
      std::set<EventId> enqueued = {kOrigin};
      std::map<Stream, std::size_t> launches;
      for (const Instruction& each : schedule_of(work, Timing::at_ends).instructions) {
        if (each.kind == Instruction::Kind::launch) {
          ++launches[each.stream];
        } else {
          EXPECT_EQ(enqueued.insert(each.operand).second, each.kind != Instruction::Kind::wait);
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
  const Schedule schedule = schedule_of(written(2, 2), Timing::every_launch);
  std::vector<double> enqueued(schedule.instructions.size());
  enqueued.at(6) = 13;  // the second call came 3 us late
  const Timeline timeline = read_timeline(schedule, {0, 10, 25, 20, 30}, enqueued);
  EXPECT_EQ(timeline.messages.at(0).begin_us, 10);
  EXPECT_EQ(timeline.messages.at(1).begin_us, 25);
  EXPECT_EQ(timeline.calls.at(1).length_us(), 10);
  EXPECT_EQ(timeline.compute_end_us, 20);
  EXPECT_EQ(timeline.end_us(), 30);
  EXPECT_EQ(timeline.starved_us, 3);
}

/// Follows a schedule's waits, and notes for each stream which launches it is sure to come after.
class Follower {
 public:
  using Launch = std::pair<Stream, std::size_t>;

  explicit Follower(const Schedule& schedule) {
    std::map<Stream, std::set<Launch>> streams;
    std::map<EventId, std::set<Launch>> events = {{kOrigin, {}}};
    for (const Instruction& each : schedule.instructions) {
      std::set<Launch>& known = streams[each.stream];
      if (each.kind == Instruction::Kind::launch) {
        EXPECT_TRUE(before.emplace(Launch(each.stream, each.operand), known).second);
        known.emplace(each.stream, each.operand);
      } else if (each.kind == Instruction::Kind::wait) {
        known.insert(events.at(each.operand).begin(), events.at(each.operand).end());
      } else if (each.kind != Instruction::Kind::pause) {
        events[each.operand] = known;
      }
    }
    at_end = streams[Stream::compute];
  }

  std::map<Launch, std::set<Launch>> before;
  std::set<Launch> at_end;
};

void expect_kept(Program program, Timing timing) {
  std::ranges::fill(program.calls, Call{0});
  const Follower run(schedule_of(program, timing));
  std::vector<std::set<Follower::Launch>> ended;  // with each operation
  std::map<Stream, std::set<Follower::Launch>> streams;
  for (const Operation& operation : program.operations) {
    std::set<Follower::Launch>& known = streams[operation.stream];
    if (operation.after)
      known.insert(ended[*operation.after].begin(), ended[*operation.after].end());
    if (!operation.is_idle()) {
      const Follower::Launch launch{operation.stream, ended.size()};
      EXPECT_EQ(run.before.at(launch), known);
      EXPECT_TRUE(run.at_end.contains(launch));
      known.insert(launch);
    }
    ended.push_back(known);
  }
}

TEST(Schedule, WaitsForWhatTheStepSaysAndNothingElse) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const auto policies = policies_for_any_model();
    const SchemeKind kind =
        parse_policy(policies[static_cast<std::size_t>(trial) % policies.size()]);
    Model model(1 + random() % 12);
    Pace pace{{}, [](Bytes bytes) { return static_cast<double>(bytes) / 4; }};
    for (std::size_t i = 0; i < model.size(); ++i) {
      model[i].grad_bytes = 4096 * (random() % 4);
      model[i].unit = std::to_string(i / 2);
      pace.ready_us.push_back(700.0 * static_cast<double>(i + 1));
    }
    const Case item = without_idle_settings(
        {.scheme = {.kind = kind, .bucket = 8192, .prefetch = static_cast<int>(random() % 3)},
         .update = static_cast<Update>(random() % 3)});
    expect_kept(plan_step(model, item.scheme, job_of(item, 2), pace),
                random() % 2 == 0 ? Timing::at_ends : Timing::every_launch);
  }
}

}  // namespace
}  // namespace overlap
