#include "harness/backend/host/host_streams.hpp"

#include <atomic>

#include "tests/support/support.hpp"

namespace overlap {
namespace {

TEST(HostStreams, KeepTheOrderOfGateAndWaits) {
  HostStreams streams;
  std::string order;
  streams.begin("test", 2, true);
  streams.wait(Lane::compute, kOrigin);
  streams.lane(Lane::compute).enqueue([&] { order += "compute "; });
  streams.stamp(Lane::compute, 1);
  streams.wait(Lane::comm, 1);
  streams.lane(Lane::comm).enqueue([&] { order += "comm"; });
  order += "gate ";
  streams.open_gate();
  EXPECT_THAT(streams.finish(), testing::Optional(ElementsAre(0, testing::Ge(0))));
  EXPECT_EQ(order, "gate compute comm");
}

TEST(HostStreams, AFailureLeavesNoLaneWaiting) {
  HostStreams streams;
  std::atomic<bool> reached = false;
  streams.begin("test", 2, false);
  streams.lane(Lane::compute).enqueue([] { throw RunError("planted"); });
  streams.signal(Lane::compute, 1);
  streams.wait(Lane::comm, 1);
  streams.lane(Lane::comm).enqueue([&] { reached = true; });
  EXPECT_THROW(streams.finish(), RunError);
  EXPECT_TRUE(reached);
}

}  // namespace
}  // namespace overlap
