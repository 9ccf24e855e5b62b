
#include <functional>

#include "bench/doctor/checks.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

/// Each warning or failure as "level check". Every one must have a remedy.
std::string concerns(const Findings& findings) {
  std::vector<std::string> found;
  for (const Finding& finding : findings) {
    if (finding.level == Level::ok || finding.level == Level::skipped) continue;
    EXPECT_NE(finding.remedy, "") << finding.check;
    found.push_back(name_of(finding.level) + " " + finding.check);
  }
  return join(found, ", ");
}

std::string after(const std::function<void(Machine&)>& change,
                  BackendKind backend = BackendKind::cuda) {
  Machine machine = two_gpus();
  change(machine);
  return concerns(review_hardware(machine, backend)) +
         concerns(review_environment(machine, backend));
}

TEST(Checkup, FindsEachFaultOfTheHardwareAndNothingElse) {
  EXPECT_EQ(after([](Machine&) {}), "");
  EXPECT_EQ(after([](Machine& m) {
              m[1].device.bus_id = "a";
              m[1].device.visible = {};
            }),
            "failed devices");
  EXPECT_EQ(after([](Machine& m) {
              m[1].device.bus_id = "a";
              m[1].host = "other";
            }),
            "");
  EXPECT_EQ(after([](Machine& m) { m[1].device.name = "Older GPU"; }), "warning devices");
  EXPECT_EQ(after([](Machine& m) { m[1].device.other_processes = 1; }), "warning other-processes");
  EXPECT_EQ(after([](Machine& m) { m[1].device.peers = {}; }), "warning peer-access");
  EXPECT_EQ(after([](Machine& m) { m[1].versions["nccl"] = "2.18.5"; }), "warning versions");
  EXPECT_EQ(after([](Machine& m) { m[1].device.reachable_gpus = 1; }), "warning devices");
  EXPECT_EQ(after([](Machine& m) {
              m[1].device.reachable_gpus = 1;
              m[1].device.has_nvlink = true;
            }),
            "failed devices");
  const auto volta_with = [](const char* cudnn) {
    return after([&](Machine& m) {
      m[1].device.compute_capability = "7.0";
      m[0].versions["cudnn"] = m[1].versions["cudnn"] = cudnn;
    });
  };
  EXPECT_EQ(volta_with("9.11.0"), "warning versions");
  EXPECT_EQ(volta_with("9.2.1"), "");
  EXPECT_EQ(after([](Machine& m) { m[1].cpu.cpus = {2}; }), "warning cpu-binding");
  EXPECT_EQ(after([](Machine& m) { m[0].cpu.quota_cpus = 1.5; }), "warning cpu-binding");
  EXPECT_EQ(after([](Machine& m) { m[1].cpu.numa_nodes = {0}; }), "warning numa");
  EXPECT_EQ(after([](Machine& m) { m[1].cpu.numa_nodes = {0, 1}; }, BackendKind::host),
            "warning numa");
}

TEST(Checkup, JudgesVariablesOnAnyRankForItsBackEndOnly) {
  const auto with = [](const char* name, const char* value,
                       BackendKind backend = BackendKind::cuda) {
    return after([&](Machine& m) { m[1].environment = {{name, value}, {"NCCL_DEBUG", "INFO"}}; },
                 backend);
  };
  EXPECT_EQ(with("CUDA_LAUNCH_BLOCKING", "1"), "failed environment");
  EXPECT_EQ(with("CUDA_LAUNCH_BLOCKING", "0"), "");
  EXPECT_EQ(with("CUDA_LAUNCH_BLOCKING", "1", BackendKind::host), "");
  EXPECT_EQ(with("CUDA_DEVICE_MAX_CONNECTIONS", "1"), "warning environment");
  EXPECT_EQ(with("CUDA_DEVICE_MAX_CONNECTIONS", "32"), "");
  EXPECT_EQ(with("NCCL_DEBUG_SUBSYS", "INIT,TUNING"), "warning environment");
  for (const char* name : {"NCCL_NVLS_ENABLE", "NCCL_CGA_CLUSTER_SIZE"})
    EXPECT_EQ(with(name, "0"), "warning environment") << name;
  for (const char* name : {"NCCL_NVLS_NCHANNELS", "NCCL_CTA_POLICY"})
    EXPECT_EQ(with(name, "2"), "warning environment") << name;
  EXPECT_EQ(with("OMP_NUM_THREADS", "4", BackendKind::host), "warning environment");
}

TEST(Checkup, JudgesMeasurements) {
  EXPECT_EQ(concerns({review_transport({"P2P", "NET/IB"}, two_gpus())}), "");
  EXPECT_EQ(concerns({review_transport({"NET/Socket"}, two_gpus())}), "warning transport");
  EXPECT_EQ(concerns({review_stamps(2, 25)}), "");
  EXPECT_EQ(concerns({review_stamps(9, 25)}), "warning time-stamps");
  Sample sample = sample_with_overlap(110);
  EXPECT_EQ(concerns({review_noise(summarise(steady(gemm_case(), sample), kTwoHostRanks))}),
            "warning noise");
  sample.met_call_us = 10.1;
  EXPECT_EQ(concerns({review_noise(summarise(steady(gemm_case(), sample), kTwoHostRanks))}), "");
  EXPECT_EQ(concerns({review_all_reduce({.status = Status::failed, .reason = "wrong"}, 2)}),
            "failed all-reduce");
}

}  // namespace
}  // namespace overlap
