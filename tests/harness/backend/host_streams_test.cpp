#include "harness/backend/host/host_streams.hpp"

#include <atomic>

#include "tests/support/support.hpp"

namespace overlap {
namespace {

TEST(HostStreams, KeepTheOrderOfGateAndWaits) {
  HostStreams streams;
  std::string order;
  streams.begin("test", 2, true);
  streams.wait(Stream::compute, kOrigin);
  streams.stream(Stream::compute).enqueue([&] { order += "compute "; });
  streams.record_time(Stream::compute, 1);
  streams.wait(Stream::comm, 1);
  streams.stream(Stream::comm).enqueue([&] { order += "comm"; });
  order += "gate ";
  streams.open_gate();
  EXPECT_THAT(streams.finish(), testing::Optional(ElementsAre(0, testing::Ge(0))));
  EXPECT_EQ(order, "gate compute comm");
}

TEST(HostStreams, AFailureLeavesNoLaneWaiting) {
  HostStreams streams;
  std::atomic<bool> reached = false;
  streams.begin("test", 2, false);
  streams.stream(Stream::compute).enqueue([] { throw RunError("planted"); });
  streams.record(Stream::compute, 1);
  streams.wait(Stream::comm, 1);
  streams.stream(Stream::comm).enqueue([&] { reached = true; });
  EXPECT_THROW(streams.finish(), RunError);
  EXPECT_TRUE(reached);
}

}  // namespace
}  // namespace overlap
