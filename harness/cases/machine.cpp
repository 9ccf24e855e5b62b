#include "harness/cases/machine.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "harness/base/text.hpp"
#include "harness/cases/variables.hpp"

namespace overlap {
namespace {

template <typename Predicate>
std::optional<std::pair<int, int>> find_neighbours(const Machine& machine, Predicate matches) {
  for (const RankInfo& one : machine) {
    for (const RankInfo& other : machine) {
      if (one.rank < other.rank && one.host == other.host && matches(one, other)) {
        return std::pair(one.rank, other.rank);
      }
    }
  }
  return std::nullopt;
}

bool same_gpu(const RankInfo& one, const RankInfo& other) {
  return !one.device.bus_id.empty() && one.device.bus_id == other.device.bus_id;
}

/// "9.11.0" is {9, 11}, and what is no version {0, 0}.
std::pair<int, int> major_and_minor(const std::string& version) {
  std::pair numbers(0, 0);
  char dot = 0;
  std::istringstream(version) >> numbers.first >> dot >> numbers.second;
  return numbers;
}

}  // namespace

std::string RankInfo::setting(const std::string& name) const {
  if (environment.contains(name)) return environment.at(name);
  if (name == "NCCL_DEBUG") return "";  // a run sets this variable itself, which beats the file
  return nccl_conf && nccl_conf->contains(name) ? nccl_conf->at(name) : "";
}

std::string peer_access_ban(const RankInfo& rank) {
  const std::string disable = rank.setting("NCCL_P2P_DISABLE");
  if (!disable.empty() && disable != "0") return "NCCL_P2P_DISABLE=" + disable;
  const std::string level = rank.setting("NCCL_P2P_LEVEL");
  return lower(level) == "loc" || level == "0" ? "NCCL_P2P_LEVEL=" + level : "";
}

std::string cudnn_mismatch(const RankInfo& rank) {
  const auto cudnn = rank.versions.find("cudnn");
  if (cudnn == rank.versions.end() || major_and_minor(cudnn->second) < std::pair(9, 11) ||
      major_and_minor(rank.device.compute_capability) >= std::pair(7, 5)) {
    return "";
  }
  return fmt::format("cuDNN {} does not run on compute capability {}: Volta needs one before 9.11",
                     cudnn->second, rank.device.compute_capability);
}

bool is_simulated(const Machine& machine) {
  return std::ranges::any_of(
      machine, [](const RankInfo& rank) { return rank.device.name.starts_with("Virtual GPU"); });
}

bool ranks_share_cores(const Machine& machine) {
  const auto share = [](const RankInfo& one, const RankInfo& other) {
    return std::ranges::find_first_of(one.cpu.cpus, other.cpu.cpus) != one.cpu.cpus.end();
  };
  return find_neighbours(machine, share).has_value();
}

bool ranks_share_a_gpu(const Machine& machine) {
  return find_neighbours(machine, same_gpu).has_value();
}

std::string duplicate_device(const Machine& machine) {
  const auto pair = find_neighbours(machine, [](const RankInfo& one, const RankInfo& other) {
    return same_gpu(one, other) && one.setting("NCCL_HOSTID") == other.setting("NCCL_HOSTID");
  });
  if (!pair) return "";
  const RankInfo& first = machine[static_cast<std::size_t>(pair->first)];
  return fmt::format("ranks {} and {} both use GPU {} on {}", pair->first, pair->second,
                     first.device.bus_id, first.host);
}

std::string processor_name(const Machine& machine) {
  const RankInfo& first = machine.front();
  return first.device.name.empty() ? first.cpu.model : first.device.name;
}

bool is_recorded_variable(std::string_view name) {
  constexpr std::string_view kFamilies[] = {"NCCL_", "OMP_", "GOMP_", "DNNL_", "ONEDNN_"};
  constexpr std::string_view kNames[] = {
      "CUDA_VISIBLE_DEVICES",        "CUDA_DEVICE_ORDER",   "CUDA_DEVICE_MAX_CONNECTIONS",
      "CUDA_LAUNCH_BLOCKING",        "CUDA_MODULE_LOADING", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
      "NVIDIA_TF32_OVERRIDE",        "OMPI_MCA_btl",        "OMPI_MCA_pml",
      "OMPI_MCA_mpi_yield_when_idle"};
  if (std::ranges::count(kNames, name) > 0) return true;
  const auto starts = [&](std::string_view family) { return name.starts_with(family); };
  return (std::ranges::any_of(kFamilies, starts) || is_fabric_variable(name)) &&
         !suggests_secret(name);
}

bool is_fabric_variable(std::string_view name) {
  return name.starts_with("FI_") || name.starts_with("UCX_");
}

std::map<std::string, std::string> worth_recording(std::map<std::string, std::string> variables) {
  std::erase_if(variables, [](const auto& each) { return !is_recorded_variable(each.first); });
  for (auto& [name, value] : variables) value = safe_value(name, value);
  return variables;
}

std::map<std::string, std::string> recorded_environment() {
  std::map<std::string, std::string> all;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    all.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return worth_recording(std::move(all));
}

std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace overlap
