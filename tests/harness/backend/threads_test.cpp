// Every way in which the harness's threads meet, often enough for ThreadSanitizer to see a race.
// The shared values are plain on purpose: only the streams' own ordering protects them.

#include <gtest/gtest.h>

#include <algorithm>
#include <future>

#include "harness/backend/host/host_streams.hpp"
#include "harness/base/errors.hpp"
#include "harness/ranks/watchdog.hpp"

namespace overlap {
namespace {

constexpr int kRuns = 200;

TEST(Threads, MarksOrderTheWorkOfTwoLanes) {
  constexpr EventId kMessages = 8;
  HostStreams streams;
  for (int run = 0; run < kRuns; ++run) {
    const bool gated = run % 2 == 0;
    int base = gated ? 0 : run;
    std::vector<int> gradients(kMessages + 1);
    int sum = 0;
    streams.begin("paced", kMessages + 1, gated);
    streams.wait(Stream::compute, kOrigin);
    for (EventId event = 1; event <= kMessages; ++event) {
      streams.stream(Stream::compute).enqueue([&, event] { gradients[event] = base; });
      streams.record_time(Stream::compute, event);
      streams.wait(Stream::comm, event);
      streams.stream(Stream::comm).enqueue([&, event] { sum += gradients[event]; });
    }
    if (gated) {
      base = run;
      streams.open_gate();
    }
    const std::vector<double> times = streams.finish().value_or(std::vector<double>{});
    ASSERT_EQ(sum, run * static_cast<int>(kMessages));
    ASSERT_EQ(times.size(), kMessages + 1);
    ASSERT_TRUE(std::ranges::is_sorted(times));
  }
}

TEST(Threads, AStreamOutlivesAFailedTask) {
  HostStream stream;
  int done = 0;
  for (int run = 0; run < kRuns; ++run) {
    EXPECT_THROW(stream.run([] { throw RunError("planted"); }), RunError);
    stream.run([&] { ++done; });
  }
  EXPECT_EQ(done, kRuns);
}

TEST(Threads, StreamsEndWhileTheirLanesWaitAtTheGate) {
  for (int run = 0; run < kRuns; ++run) {
    const auto token = std::make_shared<int>();
    {
      HostStreams streams;
      streams.begin("abandoned", 1, true);
      for (const Stream stream : {Stream::compute, Stream::comm}) {
        streams.wait(stream, kOrigin);
        streams.stream(stream).enqueue([token] {});
      }
    }
    ASSERT_EQ(token.use_count(), 1);
  }
}

TEST(Threads, TheWatchdogNamesTheLastPhaseAndTheCallOfAnotherThread) {
  std::promise<std::string> alarm;
  std::promise<void> inside;
  const std::shared_future<std::string> report = alarm.get_future();
  Watchdog watchdog(3600, [&](const std::string& what) { alarm.set_value(what); });
  HostStream stream;
  stream.enqueue([&] {
    const LibraryCall call("MPI_Allreduce");
    inside.set_value();
    report.wait();
  });
  for (int run = 0; run <= kRuns; ++run) watchdog.begin("in round " + std::to_string(run));
  inside.get_future().wait();
  watchdog.set_timeout(0.001);
  EXPECT_NE(report.get().find("in round 200, inside MPI_Allreduce"), std::string::npos);
  stream.drain();
}

}  // namespace
}  // namespace overlap
