#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/units.hpp"

namespace overlap {

/// Empty on the host back end. Numbers that could not be read are -1.
struct DeviceInfo {
  std::string name;
  std::string bus_id;
  std::string compute_capability;
  int sms = -1;
  int numa_node = -1;
  int other_processes = -1;
  std::vector<std::string> visible;  // bus ids of the other GPUs that this rank can see
  std::vector<std::string> peers;    // those of them that it can access directly
  int reachable_gpus = -1;           // that NVML counts, which CUDA_VISIBLE_DEVICES does not narrow
  bool has_nvlink = false;           // an active one, to any GPU or switch
};

struct CpuInfo {
  std::string model;
  std::vector<int> cpus;  // the hardware threads that the rank is bound to
  int cores = 0;
  std::vector<int> numa_nodes;
  double quota_cpus = -1;  // the container's CPU limit
};

struct RankInfo {
  int rank = 0;
  std::string host;
  CpuInfo cpu;
  DeviceInfo device;
  std::map<std::string, std::string> versions;
  std::map<std::string, std::string> environment;
  std::optional<std::map<std::string, std::string>> nccl_conf;  // nothing where it was not read

  /// As the libraries see it: from the environment, or else from nccl.conf. Empty if it is not set.
  std::string setting(const std::string& name) const;
};

/// One entry a rank, in rank order.
using Machine = std::vector<RankInfo>;

bool is_simulated(const Machine& machine);
bool ranks_share_cores(const Machine& machine);
bool ranks_share_a_gpu(const Machine& machine);

/// Names two ranks that NCCL would refuse as duplicates, or is empty. Like NCCL, it takes ranks
/// with different NCCL_HOSTID values to be on different hosts.
std::string duplicate_device(const Machine& machine);

/// The setting that keeps this rank's NCCL from all peer access, as "NCCL_P2P_DISABLE=1", or empty.
std::string peer_access_ban(const RankInfo& rank);

/// Why this rank's cuDNN cannot run on its GPU, or empty.
std::string cudnn_mismatch(const RankInfo& rank);

/// The GPU's name, or the CPU's on the host back end.
std::string processor_name(const Machine& machine);

/// The variables of this process that can change a measurement. Never the whole environment:
/// result folders are shared, and CI keeps secrets there.
std::map<std::string, std::string> recorded_environment();
bool is_recorded_variable(std::string_view name);
/// libfabric's or UCX's.
bool is_fabric_variable(std::string_view name);
/// The recorded ones, each with its safe_value.
std::map<std::string, std::string> worth_recording(std::map<std::string, std::string> variables);

/// Empty where the variable is not set.
std::string environment_value(const char* name);

}  // namespace overlap
