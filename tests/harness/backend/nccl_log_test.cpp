#include "harness/backend/nccl_log.hpp"

#include "tests/support/support.hpp"

namespace overlap {
namespace {

// Each line follows a format string of NCCL 2.28.9.
const std::string kStart =
    "box:7:7 [0] NCCL INFO 16 coll channels, 16 collnet channels, 24 nvls channels, 32 p2p "
    "channels, 32 p2p channels per peer\n";
const std::string kTuning =
    "box:7:7 [0] NCCL INFO AllReduce: 16 Bytes -> Algo RING proto LL channel{Lo..Hi}={0..0}\n"
    "box:7:7 [0] NCCL INFO AllReduce: 4194304 Bytes -> Algo TREE proto LL128 "
    "channel{Lo..Hi}={2..13}\n";

TEST(NcclLog, GivesTheLastCollectivesAlgorithm) {
  Observed seen;
  read_choice(kTuning, kStart, seen);
  EXPECT_THAT((std::array{seen.algorithm, seen.protocol, seen.nvls}),
              ElementsAre("TREE", "LL128", "available"));
  EXPECT_EQ(seen.channels, 12);
  EXPECT_EQ(channels_in_log(kStart), 24);
}

TEST(NcclLog, SeesNvlsSwitchItselfOff) {
  Observed seen;
  read_choice("", kStart + "box:7:7 [0] NCCL INFO Proceeding without NVLS support\n", seen);
  EXPECT_EQ(seen.nvls, "off");
  read_choice("", "", seen);
  EXPECT_EQ(seen.nvls + seen.algorithm, "");
}

TEST(NcclLog, GivesEachWarningOnce) {
  const std::string warning =
      "\n[2026-01-01 00:00:00] box:7:7 [0] p2p.cc:275 NCCL WARN Cuda failure\n";
  EXPECT_THAT(warnings_in_log(kStart + warning + warning), ElementsAre("NCCL WARN Cuda failure"));
}

}  // namespace
}  // namespace overlap
