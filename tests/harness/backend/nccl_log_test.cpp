#include "harness/backend/nccl_files.hpp"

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
  read_choice({}, kTuning, kStart, seen);
  EXPECT_THAT((std::array{seen.algorithm, seen.protocol, seen.nvls}),
              ElementsAre("TREE", "LL128", "available"));
  EXPECT_EQ(seen.channels, 12);
  EXPECT_EQ(channels_in_log(kStart), 24);
}

TEST(NcclLog, SeesNvlsSwitchItselfOff) {
  Observed seen;
  read_choice({}, "", kStart + "box:7:7 [0] NCCL INFO Proceeding without NVLS support\n", seen);
  EXPECT_EQ(seen.nvls, "off");
  read_choice({}, "", "", seen);
  EXPECT_EQ(seen.nvls + seen.algorithm, "");
}

std::string path_in(const std::string& tuning, const Case& item = {},
                    const std::string& start = "") {
  Observed seen;
  read_choice(item, tuning, start, seen);
  return seen.path;
}

// These follow the format strings of 2.27.7, 2.28.9 and 2.32.7.
TEST(NcclLog, TellsARegisteredBufferFromAFailedAttempt) {
  for (const std::string line :
       {"rank 0 reuse registered NVLS sendbuff 0x1, recvbuff 0x2\n",
        "rank 0 - IPC reuse buffer 0x1 size 8\n", "rank 0 - NET reuse buffer 0x1 size 8\n",
        "rank 0 NVLS UB registered sendbuff 0x1 size 8 -> 0x2\n"})
    EXPECT_EQ(path_in(line + kTuning), "registered") << line;
  for (const std::string line :
       {"rank 0 failed to NVLS register sendbuff 0x1\n",
        "rank 0 failed to IPC register userbuff 0x1\n",
        "rank 0 failed to NET register userbuff 0x1\n",
        "rank 0 NVLS UB fell back for sendbuff 0x1 size 8 -> (nil)\n",
        "rank 0 - COLLNET failed to register userbuff 0x1\n",
        "rank 0 NVLS UB arena registration of 8+8 bytes failed, using internal buffer path\n"})
    EXPECT_EQ(path_in(line + kTuning), "plain") << line;
  EXPECT_EQ(path_in("a log in other words\n"), "");
}

TEST(NcclLog, SeesSymmetricKernelsAndCopyEngines) {
  EXPECT_EQ(
      path_in("AllGather [Symmetric]: 8 Bytes -> Kernel AllGather_STMC nchannels 4 nthreads 512\n"),
      "symmetric");
  EXPECT_EQ(path_in("AllGather [Copy Engine]: 8 Bytes -> cudaMemcpy\n"), "copy-engine");
  const Case asked{.collective = CollectiveKind::all_gather,
                   .cta_policy = CtaPolicy::zero,
                   .buffers = Buffers::symmetric};
  EXPECT_EQ(path_in("", asked, "Init CE, rank 0\n"), "copy-engine");
  EXPECT_EQ(path_in(kTuning, asked, "Init CE, rank 0\n"), "plain");
  EXPECT_EQ(path_in("", asked), "");
}

TEST(NcclLog, GivesEachWarningOnce) {
  const std::string warning =
      "\n[2026-01-01 00:00:00] box:7:7 [0] p2p.cc:275 NCCL WARN Cuda failure\n";
  EXPECT_THAT(warnings_in_log(kStart + warning + warning), ElementsAre("NCCL WARN Cuda failure"));
}

}  // namespace
}  // namespace overlap
